// A key presses the button whose `data-key` names it.

import { dialog, h } from "./dom.js";

const HELP = {
  Decide: [
    ["A", "Accept the selected candidate"],
    ["R", "Reject: it is a version of none"],
    ["O", "Another work"],
    ["U", "Unsure"],
    ["N", "Write a note first"],
    ["S", "Skip, and leave it to others"],
    ["Z", "Undo your last decision"],
    ["Q", "Add an answer to the queue"],
  ],
  "Look and listen": [
    ["1 … 9", "Select a candidate"],
    ["J K", "Next and previous line"],
    ["Space", "Hear the line"],
    ["P", "Play or pause the recording"],
    ["E", "Explain the line"],
    ["/", "In a list: search"],
    ["Esc", "Close, or leave a text field"],
  ],
};

export function showHelp() {
  const row = ([keys, meaning]) => [
    h(
      "dt",
      {},
      keys.split(" ").map((key) => (key === "…" ? key : h("kbd", {}, key))),
    ),
    h("dd", {}, meaning),
  ];
  const group = ([title, rows]) => h("section", {}, h("h3", {}, title), h("dl", {}, rows.map(row)));
  dialog("Keys", h("div.help", {}, Object.entries(HELP).map(group)));
}

function nameOf({ key, code, shiftKey }) {
  if (key === "Escape") return "Esc";
  if (!shiftKey && code.startsWith("Digit")) return code.at(-1);
  // With Arabic, Cyrillic or Korean keys, a letter stands where it does on a US keyboard.
  if (code.startsWith("Key") && !/^[ -~]$/.test(key)) return code.at(-1).toLowerCase();
  return key.length === 1 ? key.toLowerCase() : key;
}

export function pressKey(event) {
  if (!event.key || event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented)
    return;
  if (document.querySelector("dialog[open]")) return;
  const name = nameOf(event);
  if (event.target.matches("textarea, input:not([type=checkbox], [type=file])")) {
    if (name === "Esc") event.target.blur();
    return;
  }
  if (name === "Enter" && event.target.matches("a, button, summary, input")) return;
  const target = document.querySelector(`[data-key="${CSS.escape(name)}"]`);
  // A key that is held down must not decide a run of items.
  if (!target || (event.repeat && !("repeats" in target.dataset))) return;
  event.preventDefault();
  if (target.matches("input")) target.focus();
  else target.click();
}
