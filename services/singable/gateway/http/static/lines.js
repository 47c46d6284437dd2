// Lyric lines on the page: select one, hear it, have it explained.

import { call } from "./api.js";
import { button, fill, h, loading, problem, toast } from "./dom.js";
import { Player } from "./player.js";
import { clock } from "./wording.js";

/** A song's lines by themselves, marked up as the evidence's are. */
export function sheet(lyrics, side) {
  const row = ({ text, language, start, end, syllables }, at) => {
    const data = { "data-side": side, "data-line": at + 1, "data-start": start, "data-end": end };
    const attributes = { ...data, "data-withheld": text === null, lang: language, dir: "auto" };
    return h(
      "li.ev-sung",
      {},
      h("span.ev-number", {}, at + 1),
      h("span.ev-line", attributes, text ?? "(withheld)"),
      h(
        "span.ev-facts",
        {},
        start !== null && h("span", {}, clock(start)),
        h("span.ev-syllables", { title: "Syllables" }, syllables),
      ),
    );
  };
  return h("div.evidence", {}, h(`ol.sheet.ev-card.ev-${side}`, {}, lyrics.lines.map(row)));
}

/** Lines that can be selected. `element` holds them, and `bar` shows the selected one. */
export class Lines {
  element = h("div.lines");
  bar = h("section.line-bar", { "aria-label": "The selected line", hidden: true });
  #subjects = {};
  #explainable = {}; // For each side, a promise of its lines that can be explained.
  #selected = null;
  #asking = new AbortController();

  constructor(signal) {
    const player = (side) => new Player(this.element, side, signal);
    this.players = { query: player("query"), song: player("song") };
    this.keys = h(
      "div",
      { hidden: true },
      button("", () => this.#move(1), { key: "j", "data-repeats": true }),
      button("", () => this.#move(-1), { key: "k", "data-repeats": true }),
      button("", () => this.#explain(), { key: "e" }),
      button("", () => this.players[this.#selected?.dataset.side ?? "query"].toggle(), {
        key: "p",
      }),
    );
    this.element.addEventListener("click", (event) => this.#clicked(event));
    this.element.addEventListener("keydown", (event) => this.#pressed(event));
    signal.addEventListener("abort", () => this.#asking.abort());
  }

  /** Shows new lines. `subjects` names each side as the API takes it. */
  show(content, subjects = {}) {
    this.#select(null);
    [this.#subjects, this.#explainable] = [subjects, {}];
    fill(this.element, content);
    for (const [at, line] of this.#all().entries()) {
      line.role = "button";
      line.tabIndex = at ? -1 : 0;
    }
    for (const player of Object.values(this.players)) player.markPlayable();
  }

  #all() {
    return [...this.element.querySelectorAll(".ev-line")];
  }

  #clicked(event) {
    const link = event.target.closest('a[href^="#ev-"]');
    if (link) {
      event.preventDefault(); // The address's fragment names the screen.
      document.getElementById(link.hash.slice(1))?.scrollIntoView();
    }
    const line = event.target.closest(".ev-line");
    if (line) this.#activate(line);
  }

  #pressed(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!event.target.matches(".ev-line") || !(step || [" ", "Enter"].includes(event.key))) return;
    event.preventDefault();
    if (step) this.#move(step);
    else this.#activate(event.target);
  }

  #activate(line) {
    if (line !== this.#selected) this.#select(line);
    if ("playable" in line.dataset) this.players[line.dataset.side].hear(line);
  }

  #move(step) {
    const lines = this.#all().filter((line) => line.checkVisibility());
    const line = lines[Math.max(0, lines.indexOf(this.#selected) + step)];
    if (line) this.#select(line);
  }

  #select(line) {
    this.#asking.abort();
    this.#selected?.classList.remove("is-selected");
    this.#selected = line;
    this.bar.hidden = !line;
    if (!line) return fill(this.bar);
    const explain = button("Explain this line", () => this.#explain(), { key: "e", hidden: true });
    fill(
      this.bar,
      h("p.quoted", { lang: line.lang, dir: "auto" }, line.textContent),
      h(
        "div.buttons",
        {},
        explain,
        "playable" in line.dataset &&
          button("Hear it", () => this.#activate(line), { key: "Space" }),
        button("Close", () => this.#select(null), { key: "Esc", kind: "quiet" }),
      ),
      h("div.explanation", { "aria-live": "polite" }),
    );
    this.#canExplain(line).then((can) => (explain.hidden = !can));
    line.classList.add("is-selected");
    line.focus({ preventScroll: true });
    line.scrollIntoView({ block: "nearest" });
  }

  async #canExplain({ dataset: { side, line } }) {
    const known = this.#explainable;
    try {
      known[side] ??= call("POST", "explainable", { of: this.#subjects[side] });
      return (await known[side]).lines.includes(+line);
    } catch {
      delete known[side];
      return true; // Asking for the explanation then shows what is wrong.
    }
  }

  async #explain() {
    const line = this.#selected;
    if (!line) return;
    if (!(await this.#canExplain(line))) return toast("This line cannot be explained.");
    if (line !== this.#selected) return;
    this.#asking.abort();
    const { signal } = (this.#asking = new AbortController());
    const answer = this.bar.querySelector(".explanation");
    line.focus({ preventScroll: true }); // So that Space plays it again.
    fill(answer, loading("Explaining"));
    try {
      const question = { of: this.#subjects[line.dataset.side], line: +line.dataset.line };
      const { text, provenance } = await call("POST", "explain", question, signal);
      fill(answer, text && h("p", { dir: "auto" }, text), h("p.muted", {}, provenance));
    } catch (error) {
      if (!signal.aborted) fill(answer, problem(error));
    }
  }
}
