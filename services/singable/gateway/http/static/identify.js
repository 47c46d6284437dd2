// Drop in a recording or paste lyrics, and watch the work.

import { setAnswer } from "./answer.js";
import { session } from "./api.js";
import { button, fill, h, own, problem, toast } from "./dom.js";
import { send } from "./jobs.js";
import { percent } from "./wording.js";

const STEPS = {
  sending: "Sending",
  waiting: "Waiting for its turn",
  reading: "Getting the words",
  searching: "Searching the catalogue",
};

const UNNAMED = "Pasted lyrics";
const BLANK = { lyrics: "", language: "", name: "" };
const draft = { ...BLANK }; // Survives a failure, and a look at another screen.
let job = null; // The one under way, or one whose end has not been shown.

/** Starts to identify. The job's `card` shows its progress, and `ended` resolves to any error. */
function start(asked) {
  const cancel = new AbortController();
  const name = asked.id ?? asked.file?.name ?? asked.name ?? asked.song_id;
  const doing = h("span", { role: "status" }, STEPS.sending);
  const [bar, share] = [h("progress"), h("span")];
  const stop = button("Cancel", () => cancel.abort(), { key: "Esc" });
  const parts = [h("h1", {}, own(name)), h("p", {}, doing, share), bar, stop];
  const onProgress = (progress) => {
    const known = Number.isFinite(progress.share);
    fill(doing, progress.doing ?? STEPS[progress.step]);
    fill(share, known && percent(progress.share));
    if (known) bar.value = progress.share;
    else bar.removeAttribute("value");
  };
  const ended = send(asked, onProgress, cancel.signal).then(
    (answer) => {
      setAnswer(asked, answer);
      if (!asked.song_id) Object.assign(draft, BLANK);
    },
    (error) => error,
  );
  job = {
    name,
    ended,
    isOfSong: Boolean(asked.song_id),
    card: h("section.card.working", {}, parts),
  };
}

/** Shows the job until it ends. If its screen was left, its end waits for the next visit. */
async function watchJob(main, signal) {
  const mine = job;
  fill(main, h("div.page.narrow", {}, mine.card));
  mine.screen = signal;
  const error = await mine.ended;
  mine.hasEnded = true;
  if (mine.screen !== signal) return;
  if (signal.aborted) {
    const link = h("a", { href: "#/identify" }, error ? "See why" : "See the answer");
    return toast(own(mine.name), error ? " could not be identified. " : " is identified. ", link);
  }
  job = null;
  if (error) showForm(main, signal, error.name !== "AbortError" && error);
  else if (mine.isOfSong)
    location.replace("#/answer"); // So that Back returns to the song.
  else location.hash = "#/answer";
}

function showForm(main, signal, error) {
  const ask = (asked) => {
    start({ ...asked, language: draft.language.trim() || null });
    watchJob(main, signal);
  };
  const upload = (files) => {
    if (files.length > 1) toast("One file at a time here. `singable identify` takes folders.");
    else if (files.length) ask({ file: files[0], id: draft.name.trim() || null });
  };
  const remembered = (element, name) => {
    element.value = draft[name];
    element.addEventListener("input", () => (draft[name] = element.value));
    return element;
  };
  const lyrics = remembered(
    h("textarea", {
      rows: 9,
      dir: "auto",
      required: true,
      spellcheck: "false",
      placeholder: "Plain text, LRC or subtitles, in any language",
    }),
    "lyrics",
  );
  const language = remembered(
    h("input", { placeholder: "Detected", size: 9, autocomplete: "off" }),
    "language",
  );
  const name = remembered(
    h("input", { placeholder: "Optional", maxlength: 256, dir: "auto", autocomplete: "off" }),
    "name",
  );
  const drop = h(
    "label.drop",
    {},
    h("input", { type: "file", onchange: ({ target }) => upload(target.files) }),
    h("strong", {}, "Drop a recording or a lyric file"),
    h("span", {}, "or ", h("u", {}, "choose one")),
    h(
      "small",
      {},
      `Up to ${session.limits.max_audio_minutes} minutes. The audio is not kept unless you ask.`,
    ),
  );
  const form = h(
    "form.ask",
    {
      onsubmit: (event) => {
        event.preventDefault();
        ask({ name: name.value.trim() || UNNAMED, lyrics: lyrics.value });
      },
      onkeydown: (event) =>
        event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
      ondragover: ({ dataTransfer }) =>
        drop.classList.toggle("is-over", dataTransfer.types.includes("Files")),
      ondragleave: () => drop.classList.remove("is-over"),
      ondrop: ({ dataTransfer }) => {
        drop.classList.remove("is-over");
        upload(dataTransfer.files);
      },
    },
    h(
      "div.page.narrow",
      {},
      h("h1", {}, "Which song is it a version of?"),
      error && problem(error),
      // First, since a file is sent as soon as it is dropped.
      h(
        "div.inline",
        {},
        h("label", {}, "Their id or name", name),
        h("label", {}, "Language", language),
      ),
      drop,
      h("label", {}, "Or paste its lyrics", lyrics),
      h("button.primary", {}, "Identify"),
    ),
  );
  fill(main, form);
}

export function identifyScreen(main, parameters, signal) {
  if (parameters.has("song")) {
    history.replaceState(null, "", "#/identify"); // Or coming back would ask again.
    if (job && !job.hasEnded)
      toast("One at a time: ", own(job.name), " is still being identified.");
    else start({ song_id: parameters.get("song") });
  }
  if (job) watchJob(main, signal);
  else showForm(main, signal);
}
