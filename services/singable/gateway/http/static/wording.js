// Codes, numbers and times as a person reads them.

import { session } from "./api.js";
import { h, own } from "./dom.js";

// Each has a sign and a word, so that nobody needs to tell them apart by colour.
const LABELS = {
  match: ["✓", "Match"],
  review: ["?", "Review"],
  no_match: ["×", "No match"],
  no_lyrics: ["–", "No lyrics"],
  pending: ["•", "Waiting"],
  accept: ["✓", "Accepted"],
  reject: ["×", "Rejected"],
  other: ["→", "Another work"],
  unsure: ["?", "Unsure"],
  withdrawn: ["–", "Withdrawn"],
  unmatched: ["×", "Unmatched"],
  changed: ["!", "Changed"],
};
const RELATIONS = { adaptation: "adaptation: its words are changed, as in a parody" };

// A newer gateway may send a code that the page does not know.
const spelledOut = (code) => code.replaceAll("_", " ");
export const labelOf = (code) => LABELS[code]?.[1] ?? spelledOut(code);
export const relation = (code) => RELATIONS[code] ?? spelledOut(code);
export const reason = (code) => session.reasons[code] ?? relation(code);

export const sign = (code) => h("span.sign", { "aria-hidden": "true" }, LABELS[code]?.[0]);
export const badge = (code) => h(`span.badge.is-${code}`, {}, sign(code), labelOf(code));

export const titleOf = (song) => song.title || song.query || song.id;
export const namesakes = (matches, match) =>
  matches.filter((one) => one !== match && titleOf(one) === titleOf(match));
/** A candidate's title, with its id first if another has the same title. */
export const nameAmong = (matches, match) =>
  namesakes(matches, match).length ? `${match.id} (${titleOf(match)})` : titleOf(match);

/** A decision's work, by its title if it is among the candidates. */
export function workOf({ matches }, { song_id, work }) {
  const match = matches.find((one) => one.id === song_id);
  return match?.title ? nameAmong(matches, match) : work;
}

export const counted = (number, noun) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const confidence = (share) => `${(Math.min(share, 0.999) * 100).toFixed(1)}%`;
export const clock = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const languages = new Intl.DisplayNames(["en"], { type: "language" });

export function language(code) {
  try {
    return code && code !== "und" && languages.of(code);
  } catch {
    return code;
  }
}

export const dotted = (...parts) =>
  parts.filter(Boolean).map((part, at) => [at > 0 && " · ", own(part)]);

export const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function fieldList(fields) {
  const rows = Object.entries(fields).filter(([, value]) => value !== null && value !== "");
  const pairs = rows.map(([name, value]) => [
    h("dt", {}, own(name)),
    h("dd", {}, own(shown(value))),
  ]);
  return pairs.length > 0 && h("dl.fields", {}, pairs);
}
