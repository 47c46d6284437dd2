// One side's recording: a line of it, or all of it with the sung line marked.

import { session } from "./api.js";
import { button, h, toast } from "./dom.js";

const LEAD_IN_SECONDS = 0.1;
const TAIL_SECONDS = 0.15; // Heard times tend to clip the last syllable.
const UNTIMED_LINE_SECONDS = 6;

/** The `audio_url` field, if the gateway allows its origin. */
export function linkedAudio(fields) {
  const url = URL.parse(fields?.audio_url ?? "");
  return url && session.audio_origins.includes(url.origin) ? url.href : null;
}

/** An offer to play a file from this device, which shows while the player before it has none. */
export function recordingPicker(player, label, what) {
  const onchange = ({ target }) => target.files[0] && player.load(target.files[0]);
  const picker = h("input", { type: "file", accept: "audio/*,video/*", hidden: true, onchange });
  const choose = button(label, () => picker.click(), { kind: "link" });
  return h("p.no-audio", {}, choose, ` to hear ${what}. It stays on this device.`, picker);
}

const span = ({ dataset: { start, end } }) => [+start, end ? +end : +start + UNTIMED_LINE_SECONDS];

export class Player {
  #root;
  #side;
  #line = null;
  #timer;

  constructor(root, side, signal) {
    [this.#root, this.#side] = [root, side];
    this.audio = h("audio", {
      controls: true,
      hidden: true,
      preload: "metadata",
      "aria-label": "The recording",
      onplay: () => this.#started(),
      onpause: () => this.#stopped(),
      onseeking: () => {
        if (this.#line && Math.abs(this.audio.currentTime - span(this.#line)[0]) > 1)
          this.#line = null;
      },
      onerror: () => {
        toast("This browser cannot play the recording.");
        this.load(null);
      },
    });
    signal.addEventListener("abort", () => this.load(null));
  }

  /** Loads a URL, a file, or nothing. */
  load(source) {
    this.audio.pause();
    URL.revokeObjectURL(this.audio.src);
    if (source) this.audio.src = source instanceof Blob ? URL.createObjectURL(source) : source;
    else this.audio.removeAttribute("src");
    this.audio.load(); // Or it would keep the sound that it had.
    this.audio.hidden = !source;
    this.markPlayable();
  }

  markPlayable() {
    for (const line of this.#lines()) line.toggleAttribute("data-playable", !this.audio.hidden);
  }

  /** Plays one line, or stops it if it is playing. */
  hear(line) {
    if (this.#line === line && !this.audio.paused) return this.audio.pause();
    this.#line = line;
    this.audio.currentTime = Math.max(0, span(line)[0] - LEAD_IN_SECONDS);
    this.#play();
  }

  toggle() {
    if (this.audio.paused && !this.audio.hidden) this.#play();
    else this.audio.pause();
  }

  #play() {
    this.audio.play().catch(() => {}); // A pause that comes first rejects it; faults go to `onerror`.
  }

  #lines() {
    return this.#root.querySelectorAll(`.ev-line[data-side=${this.#side}][data-start]`);
  }

  #started() {
    dispatchEvent(new Event("hush"));
    addEventListener("hush", this.#hush, { once: true });
    this.#timer = setInterval(() => this.#follow(), 40);
  }

  #hush = () => this.audio.pause();

  #stopped() {
    removeEventListener("hush", this.#hush);
    clearInterval(this.#timer);
    this.#line = null;
    for (const line of this.#lines()) line.classList.remove("is-playing");
  }

  #follow() {
    const now = this.audio.currentTime;
    if (this.#line && now >= span(this.#line)[1] + TAIL_SECONDS) return this.audio.pause();
    for (const line of this.#lines()) {
      const [start, end] = span(line);
      line.classList.toggle(
        "is-playing",
        this.#line ? line === this.#line : start <= now && now < end,
      );
    }
  }
}
