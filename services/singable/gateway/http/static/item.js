// Work through the queue: hold an item, decide it, take the next.

import { call, download, reviewer, session } from "./api.js";
import { songSearch } from "./catalogue.js";
import { button, dialog, empty, fill, h, own, sentence, toast } from "./dom.js";
import { askName } from "./signin.js";
import { LABELS, badge, moment, sign, titleOf, workOf } from "./wording.js";
import { Workspace } from "./workspace.js";

const LOOK_AGAIN_MILLISECONDS = 5000;
const RENEWALS_A_LEASE = 4;
const made = []; // This tab's decisions, for undoing in turn.

export async function reviewScreen(main, parameters, signal) {
  if (!reviewer()) await askName(main);
  const desk = new Desk(main, signal);
  await (parameters.has("item") ? desk.open(parameters.get("item")) : desk.next());
}

class Desk {
  #main;
  #signal;
  #item = null;
  #showing = new AbortController();
  #busy = false;
  #background = null; // A request that the reviewer did not ask for.
  #note = h("input.note", {
    placeholder: "Note",
    "aria-label": "Note",
    maxlength: 2000,
    dir: "auto",
    "data-key": "n",
  });

  constructor(main, signal) {
    [this.#main, this.#signal] = [main, signal];
    this.#note.addEventListener(
      "keydown",
      (event) => event.key === "Enter" && !event.isComposing && this.#note.blur(),
    );
    const timer = setInterval(
      () => this.#renew(),
      (1000 * session.lease_seconds) / RENEWALS_A_LEASE,
    );
    document.addEventListener("visibilitychange", () => this.#renew(), { signal });
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.#showing.abort();
      toast();
      if (this.#item) call("DELETE", `items/${this.#item.id}/lease`).catch(() => {}); // It lapses anyway.
    });
  }

  async open(id) {
    const path = `items/${encodeURIComponent(id)}`;
    const reply = await call("PUT", `${path}/lease`).catch((error) => {
      if (error.code !== "conflict") throw error;
      return call("GET", path);
    });
    this.#show(reply);
  }

  async next(after = this.#item?.id) {
    this.#show(await call("POST", "items/next", { after }));
  }

  /** Renews the lease, unless the tab is hidden: a forgotten tab must not keep an item. */
  async #renew() {
    const item = this.#item;
    if (!item || document.hidden || this.#busy) return;
    let stale;
    try {
      const { item: now } = await (this.#background = call("PUT", `items/${item.id}/lease`));
      stale = now.held_by !== item.held_by || now.decision?.id !== item.decision?.id;
    } catch (error) {
      stale = error.code === "conflict" && item.held_by === reviewer();
    }
    if (stale && item === this.#item) this.#attempt(() => this.open(item.id));
  }

  /** Runs steps one at a time, or a late renewal would take back the item that was just left. */
  async #attempt(step) {
    if (this.#busy) return;
    this.#busy = true;
    try {
      await this.#background?.catch(() => {});
      await step();
    } catch (error) {
      toast(sentence(error.message));
      if (error.code === "conflict" && this.#item) await this.open(this.#item.id);
    } finally {
      this.#busy = false;
    }
  }

  #show({ item, counts }) {
    if (this.#signal.aborted) return;
    this.#showing.abort();
    const { signal } = (this.#showing = new AbortController());
    if (item?.id !== this.#item?.id) this.#note.value = "";
    this.#item = item;
    history.replaceState(null, "", item ? `#/review?item=${item.id}` : "#/review");
    if (item) this.#showItem(item, signal);
    else this.#showEnd(counts, signal);
  }

  #showEnd({ pending }, signal) {
    const why = pending
      ? `The ${pending === 1 ? "last item is" : `last ${pending} items are`} with other reviewers.`
      : "You have reached the end of the queue.";
    const buttons = h(
      "p.buttons",
      {},
      h("a.button", { href: "#/queue" }, "See the queue"),
      this.#undoButton(),
    );
    fill(
      this.#main,
      empty("Nothing is waiting", h("p", {}, why, " The next item will open here."), buttons),
    );
    const timer = setInterval(async () => {
      if (document.hidden || this.#busy) return;
      const reply = await (this.#background = call("POST", "items/next")).catch(() => null);
      if (reply?.item && !signal.aborted) this.#show(reply);
    }, LOOK_AGAIN_MILLISECONDS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  #showItem(item, signal) {
    const taken = item.held_by && item.held_by !== reviewer();
    const above = [
      taken &&
        h("p.notice", {}, own(item.held_by), " is reviewing this item, so you can only look."),
      item.decisions.length > 0 && this.#history(item),
    ];
    const space = new Workspace(item, { item: item.id }, signal, above);
    const choice = (code, label, key, onclick) =>
      button([sign(code), h("span", {}, label)], onclick, {
        key,
        kind: `choice.is-${code}`,
        disabled: true,
      });
    const accept = choice("accept", "Accept", "a", () =>
      this.#decide("accept", { song_id: space.match.id }),
    );
    const choices = [
      accept,
      choice("reject", "Reject", "r", () => this.#decide("reject")),
      choice("other", "Another work", "o", () => this.#chooseWork()),
      choice("unsure", "Unsure", "u", () => this.#decide("unsure")),
    ];
    const skip = button("Skip", () => this.#attempt(() => this.#skip()), {
      key: "s",
      kind: "quiet",
    });
    fill(space.actions, h("div.choices", {}, choices), this.#note, skip, this.#undoButton());
    space.element.addEventListener("selected", () => {
      accept.classList.toggle(
        "is-likely",
        Boolean(space.match) && space.match.verdict !== "no_match",
      );
      if (space.match)
        fill(accept.children[1], "Accept", h("span.target", {}, " ", own(titleOf(space.match))));
    });
    fill(this.#main, space.element);
    this.#main.focus({ preventScroll: true });
    scrollTo(0, 0);
    if (item.has_audio) {
      download(`items/${item.id}/audio`, signal).then(
        (mp3) => space.player.load(mp3),
        (error) => signal.aborted || toast(sentence(error.message)),
      );
    }
    // Not before the evidence is there: a key pressed twice must not decide the next item unseen.
    space.open(item.matches.find((match) => match.id === item.decision?.song_id)).then(() => {
      for (const one of choices) one.disabled = taken || (one === accept && !space.match);
    });
  }

  #history(item) {
    const row = (one) => {
      const stands = one.id === item.decision?.id;
      const undo =
        stands &&
        one.reviewer === reviewer() &&
        button("Undo", () => this.#undo(one), { kind: "link" });
      const fate = one.undone_at ? " · undone" : !stands && " · replaced";
      return h(
        stands ? "li" : "li.past",
        {},
        badge(one.decision),
        one.work && h("strong", {}, own(workOf(item, one))),
        h("span.muted", {}, own(one.reviewer), ` · ${moment(one.decided_at)}`, fate),
        undo,
        one.note && h("q", { dir: "auto" }, one.note),
      );
    };
    return h(
      "ol.card.history",
      { "aria-label": "Decisions" },
      item.decisions.toReversed().map(row),
    );
  }

  #undoButton() {
    return button("Undo", () => this.#undo(made.at(-1)), {
      key: "z",
      kind: "quiet",
      disabled: !made.length,
    });
  }

  async #skip() {
    const skipped = this.#item.id;
    await this.next();
    if (this.#item?.id === skipped) toast("No other item is free.");
  }

  #decide(decision, details = {}) {
    return this.#attempt(async () => {
      const { id, state, decision: standing } = this.#item;
      const note = this.#note.value.trim() || null;
      const reply = await call("POST", `items/${id}/decisions`, {
        decision,
        ...details,
        note,
        replaces: standing?.id,
      });
      const { item } = reply;
      made.push(item.decision);
      this.#note.value = "";
      toast(
        sign(decision),
        ` ${LABELS[decision][1]}: `,
        own(titleOf(item)),
        item.decision.work && [" as ", own(workOf(item, item.decision))],
      );
      this.#item = item;
      await (state === "pending" ? this.next() : this.open(id));
    });
  }

  #undo(decision) {
    return this.#attempt(async () => {
      const reply = await call("DELETE", `items/${decision.item_id}/decisions/${decision.id}`);
      const at = made.findIndex((one) => one.id === decision.id);
      if (at >= 0) made.splice(at, 1);
      this.#show(reply);
      this.#note.value = decision.note ?? "";
      toast("Undone: ", own(titleOf(reply.item)));
    });
  }

  #chooseWork() {
    const closing = new AbortController();
    const choose = (details) => {
      box.close();
      this.#decide("other", details);
    };
    const work = h("input", { required: true, pattern: ".*\\S.*", maxlength: 1000, dir: "auto" });
    const onsubmit = (event) => {
      event.preventDefault();
      choose({ work: work.value.trim() });
    };
    const box = dialog(
      "Which work is it a version of?",
      songSearch({ signal: closing.signal, onPick: (song) => choose({ song_id: song.id }) }),
      h(
        "form.inline",
        { onsubmit },
        h("label", {}, "Or a work that is not in the catalogue", work),
        h("button", {}, "Use this work"),
      ),
    );
    box.addEventListener("close", () => closing.abort());
  }
}
