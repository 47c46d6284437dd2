// A query beside its candidates, and the evidence for the selected one.

import { call } from "./api.js";
import { address, button, fill, h, loading, own, problem, sentence } from "./dom.js";
import { Lines, sheet } from "./lines.js";
import { linkedAudio, recordingPicker } from "./player.js";
import { TunePanel } from "./tune.js";
import {
  badge,
  confidence,
  dotted,
  fieldList,
  language,
  namesakes,
  reason,
  relation,
  shown,
  titleOf,
} from "./wording.js";

const MOST_DIFFERENCES = 3;
const CHANGED =
  "This song has changed since the upload was screened, so its verdict and score may be wrong. " +
  "The evidence below is for the song as it is now.";

// The only markup that the page parses: the gateway's own, in which it has escaped all text.
const policy = globalThis.trustedTypes?.createPolicy("evidence", { createHTML: (html) => html });

function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  return template.content;
}

/** What tells a candidate from those that it ties with, or shares a title with. */
function differences(matches, match) {
  const isTied = (one) => one.reason === "tie";
  const tied = isTied(match) ? matches.filter((one) => one !== match && isTied(one)) : [];
  const rivals = [...tied, ...namesakes(matches, match)];
  const factsOf = ({ id, work, fields }) => ({ id, work: work === id ? null : work, ...fields });
  const differs = ([name, value]) =>
    value !== null && rivals.some((one) => shown(factsOf(one)[name]) !== shown(value));
  const found = Object.entries(factsOf(match)).filter(differs).slice(0, MOST_DIFFERENCES);
  return found.map(([name, value]) => `${name} ${shown(value)}`);
}

function candidate({ matches, changed }, match, place, onclick) {
  const isChanged = changed.includes(match.id);
  const alike = match.verdict !== "no_match" && !isChanged;
  // A borrowed chorus scores far above chance, but that is no confidence in a version.
  const telling = alike && !["shared_passage", "too_few_words", "same_tune"].includes(match.reason);
  const figure = (name, value) => h("span", {}, h("b", {}, value), ` ${name}`);
  const distinct = differences(matches, match);
  return h(
    "button.candidate",
    { type: "button", onclick, "data-key": place < 10 && String(place) },
    h("span.place", {}, place),
    h("strong", { title: titleOf(match) }, own(titleOf(match))),
    h(
      "span.about",
      {},
      dotted(
        match.artist,
        language(match.language),
        alike && relation(match.relation),
        alike && match.signals?.length > 1 && "same tune",
      ),
    ),
    distinct.length > 0 && h("span.about.distinct", {}, dotted(...distinct)),
    h(
      "span.figures",
      {},
      badge(isChanged ? "changed" : match.verdict),
      !isChanged && figure("score", match.score.toFixed(2)),
      telling && match.confidence !== null && figure("confident", confidence(match.confidence)),
    ),
  );
}

function verdictLine({ verdict, reason: code, matches, changed }) {
  const isStale = (match, at) =>
    changed.includes(match.id) && (!at || match.verdict !== "no_match");
  if (matches.some(isStale))
    return h("p.verdict", {}, badge("changed"), " A candidate has changed since the verdict");
  return h("p.verdict", {}, badge(verdict), " ", sentence(reason(code)));
}

/** What it takes to account for an answer later. An item has most of it in `screening`. */
function record(answer) {
  const all = { ...answer, ...answer.screening };
  const names = ["answered_at", "sha256", "version", "calibration", "fingerprint", "revision"];
  const facts = Object.fromEntries(names.map((name) => [name, all[name] ?? null]));
  facts.answered_at &&= `${facts.answered_at.slice(0, 19).replace("T", " ")} UTC`;
  return h("details.record", {}, h("summary", {}, "For the record"), fieldList(facts));
}

function queryCard(answer, player) {
  const timed = answer.lyrics?.lines.some((line) => line.start !== null);
  const hasTune = answer.matches.some((match) => match.tune?.agrees);
  const { heard_seconds: heard, audio_seconds: length } = { ...answer, ...answer.screening };
  const part = heard < length ? `${Math.round(heard)} of ${Math.round(length)} seconds of ` : "";
  const unheard = length ? "searched by its tune" : "read from text";
  const how = answer.heard_by ? `heard in ${part}a recording` : unheard;
  return h(
    "section.card.query",
    {},
    h("h1", {}, own(titleOf(answer))),
    h(
      "p.muted",
      {},
      dotted(answer.title && answer.query, answer.artist, language(answer.language), how),
    ),
    verdictLine(answer),
    fieldList(answer.fields ?? {}),
    player.audio,
    (timed || hasTune) && recordingPicker(player, "Choose its recording", timed ? "the lines" : "it"),
    record(answer),
  );
}

export class Workspace {
  /** The candidate whose evidence is open. */
  match = null;
  /** Whether its evidence is on the page. */
  isShown = false;
  /** Called when either of those changes. */
  onChange = () => {};
  /** Called when the gateway says that the words of either side are gone. */
  onStale = () => {};
  actions = h("div.actions");
  #answer;
  #subject;
  #signal;
  #lines;
  #tune;
  #buttons;
  #heading = h("div.comparing");
  #warning = h("div.warning");
  #evidence = new Map();

  /** Shows `answer`, an identification or an item. `subject` names its words to the API. */
  constructor(answer, subject, signal, above) {
    [this.#answer, this.#subject, this.#signal] = [answer, subject, signal];
    const lines = (this.#lines = new Lines(signal));
    this.player = lines.players.query;
    this.player.load(linkedAudio(answer.fields));
    this.#tune = new TunePanel(this.player, signal);
    this.#buttons = answer.matches.map((match, at) =>
      candidate(answer, match, at + 1, () => this.open(match.id)),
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
        this.#warning,
        this.#tune.element,
        lines.element,
        lines.keys,
      ),
      h("footer.dock", {}, lines.bar, this.actions),
    );
  }

  /** Shows the evidence for the candidate with this id, or else for the best. */
  async open(id) {
    const { matches, lyrics, changed } = this.#answer;
    const match = matches.find((one) => one.id === id) ?? matches[0] ?? null;
    for (const [at, one] of this.#buttons.entries()) one.ariaPressed = matches[at] === match;
    const card = this.#buttons[matches.indexOf(match)]; // On a phone they are a row that scrolls.
    card?.parentElement.scrollTo({ left: card.offsetLeft - this.#buttons[0].offsetLeft });
    fill(this.#heading, match && this.#describe(match));
    fill(this.#warning, changed.includes(match?.id) && h("p.notice", {}, CHANGED));
    this.#tune.show(match);
    if (!match || !lyrics.lines.length) {
      const words = lyrics.lines.length
        ? sheet(lyrics, "query")
        : h("p.notice", {}, "It has no words to show.");
      return this.#settle(match, true, words, { query: this.#subject });
    }
    this.#settle(match, false, loading("Comparing the lines"));
    this.#lines.players.song.load(linkedAudio(match.fields));
    const isWanted = () => this.match === match && !this.#signal.aborted;
    try {
      const pair = { query: this.#subject, song_id: match.id };
      if (!this.#evidence.has(match))
        this.#evidence.set(match, await call("POST", "evidence", pair, this.#signal));
      const subjects = { query: this.#subject, song: { song_id: match.id } };
      if (isWanted()) this.#settle(match, true, parsed(this.#evidence.get(match).html), subjects);
    } catch (error) {
      if (!isWanted()) return;
      this.#settle(match, false, [problem(error), button("Try again", () => this.open(match.id))]);
      if (["withdrawn", "song_not_found", "item_not_found"].includes(error.code)) this.onStale();
    }
  }

  #settle(match, isShown, content, subjects) {
    [this.match, this.isShown] = [match, isShown];
    this.#lines.show(content, subjects);
    this.onChange();
  }

  #describe(match) {
    const link = h("a", { href: address("#/song", { id: match.id }) }, own(titleOf(match)));
    const facts = Object.entries({ id: match.id, work: match.work, ...match.fields });
    const plain = facts.filter(
      ([name, value]) => name !== "audio_url" && ["string", "number"].includes(typeof value),
    );
    return [
      h("h2", {}, "Compared with ", link),
      h("p.muted", {}, dotted(...plain.map((pair) => pair.join(" ")))),
    ];
  }
}
