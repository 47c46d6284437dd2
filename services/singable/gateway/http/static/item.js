// Work through the queue: hold an item, decide it, take the next.

import { Refusal, call, download, keepChecking, reviewer } from "./api.js";
import { songSearch } from "./catalogue.js";
import { decisionList, earlier } from "./decisions.js";
import { button, dialog, empty, fill, h, own, problem, sentence, toast } from "./dom.js";
import { recall, remember } from "./memory.js";
import { askName } from "./signin.js";
import { labelOf, nameAmong, sign, titleOf, workOf } from "./wording.js";
import { Workspace } from "./workspace.js";

const LOOK_AGAIN_MILLISECONDS = 5000;
const MOST_UNDONE = 100;

/** This tab's decisions, for undoing in turn. Each has the candidate that was `selected`. */
const made = () => recall("decisions") ?? [];
const madeBut = (isGone) => made().filter((one) => !isGone(one));

const isTaken = (item) => Boolean(item.held_by) && item.held_by !== reviewer();

/** All that the screen shows of an item and that others can change. */
const outline = (item) =>
  JSON.stringify([
    [item.state, item.revision, item.decision?.id, item.earlier_decision?.id, item.changed],
    [isTaken(item) && item.held_by, Boolean(item.lyrics), item.matches.map((match) => match.id)],
  ]);

export async function reviewScreen(main, parameters, signal) {
  if (!reviewer()) await askName(main);
  const desk = new Desk(main, signal);
  await (parameters.has("item") ? desk.open(parameters.get("item")) : desk.next());
}

class Desk {
  #main;
  #signal;
  #item = null;
  #selected = null; // The id of the item's selected candidate.
  #sent = null; // A decision on it that may have been saved, though no reply came.
  #showing = new AbortController();
  #busy = false;
  #background = null; // A request that the reviewer did not ask for.
  #note = h("input.note", {
    placeholder: "Note",
    "aria-label": "Note",
    maxlength: 2000,
    dir: "auto",
    "data-key": "n",
    oninput: () => this.#keepDraft(),
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && this.#note.blur(),
  });

  constructor(main, signal) {
    [this.#main, this.#signal] = [main, signal];
    keepChecking(() => this.#renew(), signal);
    signal.addEventListener("abort", () => {
      this.#showing.abort();
      toast();
      if (this.#item) call("DELETE", `items/${this.#item.id}/lease`).catch(() => {}); // It lapses anyway.
    });
  }

  async open(id) {
    const item = await this.#fetch(id);
    if (item) this.#show({ item });
    else this.#showDropped(id);
  }

  async next(after = this.#item?.id) {
    const reply = await call("POST", "items/next", { after }).catch((error) => {
      if (error.code !== "item_not_found") throw error;
      return call("POST", "items/next");
    });
    this.#show(reply);
  }

  /** The item, or null if it was dropped. A hidden tab may be forgotten, so it takes no lease. */
  async #fetch(id, { lease = !document.hidden } = {}) {
    const path = `items/${encodeURIComponent(id)}`;
    try {
      return (await (lease ? call("PUT", `${path}/lease`) : call("GET", path))).item;
    } catch (error) {
      if (error.code === "conflict") return this.#fetch(id, { lease: false });
      if (error.code === "item_not_found") return null;
      throw error;
    }
  }

  /** Renews the lease, and shows what has happened to the item meanwhile. */
  async #renew() {
    const item = this.#item;
    if (!item || this.#busy) return;
    const now = await (this.#background = this.#fetch(item.id));
    if (item !== this.#item || this.#busy) return;
    if (!now) this.#showDropped(item.id);
    else if (this.#hasSent(now)) this.#attempt(() => this.#moveOn(now));
    else if (outline(now) !== outline(item)) this.#show({ item: now });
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
      const isStale = ["conflict", "item_not_found", "withdrawn", "invalid"].includes(error.code);
      if (isStale && this.#item) await this.open(this.#item.id).catch(() => {});
    } finally {
      this.#busy = false;
    }
  }

  /** Ends what is shown, with its sound. Returns the next view's signal, unless we have left. */
  #turnTo(item, id = item?.id) {
    if (this.#signal.aborted) return null;
    this.#showing.abort();
    if (item?.id !== this.#item?.id) this.#sent = null;
    this.#item = item;
    document.querySelector("dialog:has(.search)")?.close();
    history.replaceState(null, "", id ? `#/review?item=${encodeURIComponent(id)}` : "#/review");
    return (this.#showing = new AbortController()).signal;
  }

  #show({ item, counts }) {
    const signal = this.#turnTo(item);
    if (!signal) return;
    if (!item) this.#showEnd(counts, signal);
    else if (item.lyrics) this.#showItem(item, signal);
    else this.#showWithdrawn(item);
  }

  /** A screen with no item to decide, and the ways on from it. */
  #showPause(title, ...content) {
    const next = button("Next item", () => this.#attempt(() => this.#skip()), { key: "s" });
    const queue = h("a.button", { href: "#/queue" }, "See the queue");
    fill(this.#main, empty(title, content, h("p.buttons", {}, next, queue, this.#undoButton())));
  }

  #showEnd({ pending }, signal) {
    const why = pending
      ? `The ${pending === 1 ? "last item is" : `last ${pending} items are`} with other reviewers.`
      : "You have reached the end of the queue.";
    this.#showPause("Nothing is waiting", h("p", {}, why, " The next item will open here."));
    const timer = setInterval(async () => {
      if (document.hidden || this.#busy) return;
      const reply = await (this.#background = call("POST", "items/next")).catch(() => null);
      if (reply?.item && !signal.aborted) this.#show(reply);
    }, LOOK_AGAIN_MILLISECONDS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  #showDropped(id) {
    if (!this.#turnTo(null, id)) return;
    this.#forget(id);
    this.#showPause("Not in the queue", h("p", {}, "This item was dropped."));
  }

  #showWithdrawn(item) {
    const why = " went with a song that was removed or replaced, so there is nothing to decide.";
    this.#showPause(
      "Withdrawn",
      h("p", {}, "The words of ", h("strong", {}, own(titleOf(item))), why),
      this.#history(item),
    );
  }

  #showItem(item, signal) {
    const above = [
      isTaken(item) &&
        h("p.notice", {}, own(item.held_by), " is reviewing this item, so you can only look."),
      item.returned &&
        h("p.notice", {}, h("strong", {}, "Back in the queue. "), sentence(item.returned.message)),
      item.earlier_decision && earlier(item, item.earlier_decision),
      this.#history(item),
    ];
    const space = new Workspace(item, { item: item.id }, signal, above);
    const choice = (code, label, key, onclick) =>
      button([sign(code), h("span", {}, label)], onclick, { key, kind: `choice.is-${code}` });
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
    space.onChange = () => {
      const { match } = space;
      // Not before the evidence is there: a key pressed twice must not decide the next item unseen.
      for (const one of choices)
        one.disabled = isTaken(item) || !space.isShown || (one === accept && !match);
      const isLikely = match && match.verdict !== "no_match" && !item.changed.includes(match.id);
      accept.classList.toggle("is-likely", Boolean(isLikely));
      const target = match && h("span.target", {}, " ", own(nameAmong(item.matches, match)));
      fill(accept.children[1], "Accept", target);
      this.#selected = match?.id;
      this.#keepDraft();
    };
    space.onStale = () => this.#renew().catch(() => {});
    fill(this.#main, space.element);
    this.#main.focus({ preventScroll: true });
    scrollTo(0, 0);
    if (item.has_audio) {
      download(`items/${item.id}/audio`, signal).then(
        (mp3) => signal.aborted || space.player.load(mp3),
        (error) => signal.aborted || toast(sentence(error.message)),
      );
    }
    const draft = recall(`draft ${item.id}`);
    this.#note.value = draft?.note ?? "";
    space.open(draft?.selected ?? item.decision?.song_id ?? item.returned?.song_id);
  }

  /** Remembers the note and the selection, for coming back to this item. */
  #keepDraft() {
    const draft = { note: this.#note.value, selected: this.#selected };
    remember(`draft ${this.#item.id}`, draft);
  }

  #forget(id) {
    remember(`draft ${id}`, null);
    remember(
      "decisions",
      madeBut((one) => one.item_id === id),
    );
  }

  #history(item) {
    return item.decisions.length > 0 && decisionList(item, (one) => this.#undo(one));
  }

  #undoButton() {
    return button("Undo", () => this.#undo(made().at(-1)), {
      key: "z",
      kind: "quiet",
      disabled: !made().length,
    });
  }

  async #skip() {
    const skipped = this.#item?.id;
    await this.next();
    if (this.#item?.id === skipped) toast("No other item is free.");
  }

  #decide(decision, details = {}) {
    const seen = this.#item;
    return this.#attempt(async () => {
      const note = this.#note.value.trim() || null;
      const request = { decision, ...details, note, replaces: seen.decision?.id };
      this.#sent = request;
      const item = await call("POST", `items/${seen.id}/decisions`, request).then(
        (reply) => reply.item,
        (error) => this.#savedAnyway(error),
      );
      await this.#moveOn(item);
    });
  }

  /** The item, if it has the decision whose request failed with `error`. Otherwise it throws. */
  async #savedAnyway(error) {
    const item = await this.#fetch(this.#item.id, { lease: false }).catch(() => {
      const message =
        "The gateway does not answer, so this may not be saved. Deciding again is safe.";
      throw new Refusal({ code: "unreachable", message });
    });
    if (item && this.#hasSent(item)) return item;
    this.#sent = null;
    throw error;
  }

  #hasSent({ decision }) {
    const sent = this.#sent;
    if (!sent || !decision || decision.id === sent.replaces) return false;
    const isSame = ["decision", "song_id", "work"].every(
      (n) => !sent[n] || sent[n] === decision[n],
    );
    return isSame && decision.reviewer === reviewer();
  }

  /** Says that the item's decision is saved, and opens the next item if this one was waiting. */
  async #moveOn(item) {
    const { decision } = item;
    const wasWaiting = this.#item.state === "pending";
    remember(
      "decisions",
      [...made(), { ...decision, selected: this.#selected }].slice(-MOST_UNDONE),
    );
    remember(`draft ${item.id}`, null);
    [this.#item, this.#sent] = [item, null];
    const saved = () => [
      sign(decision.decision),
      ` ${labelOf(decision.decision)}: `,
      own(titleOf(item)),
      decision.work && [" as ", own(workOf(item, decision))],
    ];
    toast(saved());
    try {
      await (wasWaiting ? this.next() : this.open(item.id));
    } catch (error) {
      if (this.#turnTo(null))
        this.#showPause("Your decision was saved", h("p", {}, saved()), problem(error));
    }
  }

  #undo(decision) {
    return this.#attempt(async () => {
      const { id, item_id, note, song_id } = decision;
      let reply;
      try {
        reply = await call("DELETE", `items/${item_id}/decisions/${id}`);
      } catch (error) {
        if (error.code !== "item_not_found") throw error;
        this.#forget(item_id);
        toast("That decision went with its item, which was dropped.");
        return this.#item ? this.open(this.#item.id) : this.next();
      }
      const selected = made().find((one) => one.id === id)?.selected ?? song_id;
      remember(`draft ${item_id}`, { note, selected });
      remember(
        "decisions",
        madeBut((one) => one.id === id),
      );
      this.#show(reply);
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
