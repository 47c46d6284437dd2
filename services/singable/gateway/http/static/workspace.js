// A query beside its candidates, and the evidence for the selected one.

import { call, session } from "./api.js";
import { address, button, fill, h, loading, own, problem, sentence } from "./dom.js";
import { Lines, sheet } from "./lines.js";
import { linkedAudio } from "./player.js";
import { badge, confidence, dotted, fieldList, language, titleOf } from "./wording.js";

// The only markup that the page parses: the gateway's own, in which it has escaped all text.
const policy = globalThis.trustedTypes?.createPolicy("evidence", { createHTML: (html) => html });

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  return template.content;
}

function candidate(match, place, onclick) {
  const alike = match.verdict !== "no_match";
  // A borrowed chorus scores far above chance, but that is no confidence in a version.
  const telling = alike && !["shared_passage", "too_few_words"].includes(match.reason);
  const figure = (name, value) => h("span", {}, h("b", {}, value), ` ${name}`);
  return h(
    "button.candidate",
    { type: "button", onclick, "data-key": place < 10 && String(place) },
    h("span.place", {}, place),
    h("strong", { title: titleOf(match) }, own(titleOf(match))),
    badge(match.verdict),
    h(
      "span.about",
      {},
      dotted(match.artist, language(match.language), alike && match.relation.replace("_", " ")),
    ),
    h(
      "span.figures",
      {},
      figure("score", match.score.toFixed(2)),
      telling && match.confidence !== null && figure("confident", confidence(match.confidence)),
    ),
  );
}

function queryCard(answer, player) {
  const timed = answer.lyrics?.lines.some((line) => line.start !== null);
  const chosen = ({ target }) => target.files[0] && player.load(target.files[0]);
  const picker = h("input", {
    type: "file",
    accept: "audio/*,video/*",
    hidden: true,
    onchange: chosen,
  });
  const how = answer.heard_by ? "heard in a recording" : "read from text";
  return h(
    "section.card.query",
    {},
    h("h1", {}, own(titleOf(answer))),
    h(
      "p.muted",
      {},
      dotted(answer.title && answer.query, answer.artist, language(answer.language), how),
    ),
    h(
      "p.verdict",
      {},
      badge(answer.verdict),
      " ",
      sentence(session.reasons[answer.reason] ?? answer.reason),
    ),
    fieldList(answer.fields ?? {}),
    player.audio,
    timed &&
      h(
        "p.no-audio",
        {},
        button("Choose its recording", () => picker.click(), { kind: "link" }),
        " to hear the lines. It stays on this device.",
        picker,
      ),
  );
}

export class Workspace {
  /** The candidate whose evidence is open. */
  match = null;
  actions = h("div.actions");
  #answer;
  #subject;
  #signal;
  #lines;
  #buttons;
  #heading = h("div.comparing");
  #evidence = new Map();

  /** Shows `answer`, an identification or an item. `subject` names its words to the API. */
  constructor(answer, subject, signal, above) {
    [this.#answer, this.#subject, this.#signal] = [answer, subject, signal];
    const lines = (this.#lines = new Lines(signal));
    this.player = lines.players.query;
    this.player.load(linkedAudio(answer.fields));
    this.#buttons = answer.matches.map((match, at) =>
      candidate(match, at + 1, () => this.open(match)),
    );
    const listed = [h("h2", {}, "Candidates"), h("div", {}, this.#buttons)];
    this.element = h(
      "div.workspace",
      {},
      h(
        "aside",
        {},
        queryCard(answer, this.player),
        this.#buttons.length > 0 && h("section.candidates", {}, listed),
      ),
      h(
        "section.proof",
        { "aria-label": "Evidence" },
        above,
        this.#heading,
        lines.element,
        lines.keys,
      ),
      h("footer.dock", {}, lines.bar, this.actions),
    );
  }

  /** Resolves once the evidence, or the reason for none, is on the page. */
  async open(match = this.#answer.matches[0]) {
    const { matches, lyrics } = this.#answer;
    this.match = match ?? null;
    for (const [at, one] of this.#buttons.entries()) one.ariaPressed = matches[at] === match;
    this.element.dispatchEvent(new Event("selected"));
    fill(this.#heading, match && this.#describe(match));
    if (!lyrics)
      return this.#lines.show(
        h("p.notice", {}, "Its words went with a song that was removed or replaced."),
      );
    if (!match) {
      const words = lyrics.lines.length
        ? sheet(lyrics, "query")
        : h("p.notice", {}, "It has no words to show.");
      return this.#lines.show(words, { query: this.#subject });
    }
    this.#lines.show(loading("Comparing the lines"));
    this.#lines.players.song.load(linkedAudio(match.fields));
    let content;
    try {
      const pair = { query: this.#subject, song_id: match.id };
      if (!this.#evidence.has(match))
        this.#evidence.set(match, await call("POST", "evidence", pair, this.#signal));
      content = parsed(this.#evidence.get(match).html);
    } catch (error) {
      content = [problem(error), button("Try again", () => this.open(match))];
    }
    if (this.match === match)
      this.#lines.show(content, { query: this.#subject, song: { song_id: match.id } });
  }

  #describe(match) {
    const link = h("a", { href: address("#/song", { id: match.id }) }, own(titleOf(match)));
    const facts = Object.entries({ id: match.id, work: match.work, ...match.fields });
    const shown = facts.filter(
      ([name, value]) => name !== "audio_url" && ["string", "number"].includes(typeof value),
    );
    return [
      h("h2", {}, "Compared with ", link),
      h("p.muted", {}, dotted(...shown.map((pair) => pair.join(" ")))),
    ];
  }
}
