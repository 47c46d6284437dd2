// What two recordings' tunes share: a drawing of their alignment, and each span to be heard.

import { call } from "./api.js";
import { button, fill, h, toast } from "./dom.js";
import { Player, linkedAudio, recordingPicker } from "./player.js";
import { clock, counted } from "./wording.js";

const [WIDTH, HEIGHT, BAR] = [600, 84, 14];

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
  element.append(...children);
  return element;
}

/** The two recordings as bars on one scale of time, with a band between each pair of spans. */
function drawing(spans) {
  const seconds = Math.max(...spans.flatMap((span) => [span.query_end, span.song_end]));
  const x = (time) => (WIDTH * time) / seconds;
  const bar = (side, y, start, end) =>
    svg("rect", { class: side, x: x(start), y, width: x(end - start), height: BAR, rx: 3 });
  const low = HEIGHT - BAR;
  const shapes = spans.flatMap(({ query_start: a, query_end: b, song_start: c, song_end: d }) => [
    svg("polygon", { points: `${x(a)},${BAR} ${x(b)},${BAR} ${x(d)},${low} ${x(c)},${low}` }),
    bar("upload", 0, a, b),
    bar("song", low, c, d),
  ]);
  const label = `The upload above and the song below, from 0:00 to ${clock(seconds)}`;
  const box = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label };
  const tracks = [bar("track", 0, 0, seconds), bar("track", low, 0, seconds)];
  return h("figure", {}, svg("svg", box, ...tracks, ...shapes), h("figcaption.muted", {}, label));
}

function summary({ semitones, tempo }) {
  const way = semitones > 0 ? "higher" : "lower";
  const key = semitones ? `${counted(Math.abs(semitones), "semitone")} ${way}` : "in the same key";
  return `The upload has the same tune, ${key}, at ${tempo} times the tempo.`;
}

export class TunePanel {
  element = h("div.tune");
  #players;
  #signal;
  #match = null;

  constructor(queryPlayer, signal) {
    this.#players = { query: queryPlayer, song: new Player(this.element, "song", signal) };
    this.#signal = signal;
  }

  /** Shows how a candidate's tune compares, or nothing if the tunes were not compared. */
  show(match) {
    const { tune } = (this.#match = match) ?? {};
    const player = this.#players.song;
    player.load(null);
    if (!tune) return fill(this.element);
    if (!tune.agrees) return fill(this.element, h("p.notice", {}, "The tunes differ."));
    const row = (span) => h("li", {}, this.#button(span, "query"), this.#button(span, "song"));
    const whose = tune.song_id !== match.id && ` It was compared with ${tune.song_id}.`;
    fill(
      this.element,
      h(
        "section.card",
        { "aria-label": "The tune" },
        h("p", {}, summary(tune), whose),
        drawing(tune.spans),
        h("ol", {}, tune.spans.map(row)),
        player.audio,
        recordingPicker(player, "Choose the song's recording", "its spans"),
      ),
    );
    this.#linkAudio(match).catch(() => {}); // The picker is still there.
  }

  async #linkAudio(match) {
    const id = match.tune.song_id;
    const path = `song?${new URLSearchParams({ id })}`;
    const { fields } = id === match.id ? match : await call("GET", path, undefined, this.#signal);
    if (this.#match === match) this.#players.song.load(linkedAudio(fields));
  }

  #button(span, side) {
    const [start, end, player] = [span[`${side}_start`], span[`${side}_end`], this.#players[side]];
    const name = side === "query" ? "upload" : "song";
    const hear = ({ currentTarget }) =>
      player.audio.hidden ? toast(`Choose the ${name}'s recording first.`) : player.hear(currentTarget);
    const label = `Hear the ${name}, ${clock(start)} to ${clock(end)}`;
    return button(label, hear, { "data-start": start, "data-end": end });
  }
}
