// Codes, numbers and times as a person reads them.

import { h, own } from "./dom.js";

// Each has a sign and a word, so that nobody needs to tell them apart by colour.
export const LABELS = {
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
};

export const sign = (code) => h("span.sign", { "aria-hidden": "true" }, LABELS[code][0]);
export const badge = (code) => h(`span.badge.is-${code}`, {}, sign(code), LABELS[code][1]);

export const titleOf = (song) => song.title || song.query || song.id;
/** A decision's work, by its title if it is among the item's candidates. */
export const workOf = ({ matches }, { song_id, work }) =>
  matches.find((match) => match.id === song_id)?.title ?? work;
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

export function fieldList(fields) {
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const rows = Object.entries(fields).filter(([, value]) => value !== null && value !== "");
  const pairs = rows.map(([name, value]) => [
    h("dt", {}, own(name)),
    h("dd", {}, own(shown(value))),
  ]);
  return pairs.length > 0 && h("dl.fields", {}, pairs);
}
