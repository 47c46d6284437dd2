// Drop in a recording or paste lyrics, watch the work, and see the answer.

import { Refusal, may, session, watch } from "./api.js";
import { address, button, fill, h, own, problem, sentence, toast } from "./dom.js";
import { percent } from "./wording.js";
import { Workspace } from "./workspace.js";

const STEPS = {
  sending: "Sending",
  waiting: "Waiting for its turn",
  reading: "Getting the words",
  searching: "Searching the catalogue",
};

const UNNAMED = "Pasted lyrics";
const draft = { lyrics: "", language: "", name: "" }; // Survives a failure, and a look at another screen.
let last = null;

/** Sends a query. `asked` has a `file`, or else the JSON request's own fields. */
function send({ file, ...asked }, onProgress, signal) {
  if (!file) return watch("identify", asked, onProgress, signal);
  const most = session.limits.max_audio_bytes;
  if (file.size > most) {
    const message = `${file.name} is larger than ${most.toLocaleString("en")} bytes (SINGABLE_MAX_AUDIO_BYTES)`;
    return Promise.reject(new Refusal({ code: "limit_exceeded", message }));
  }
  return watch(address("identify", { ...asked, name: file.name }), file, onProgress, signal);
}

async function identify(main, asked, signal) {
  const cancel = new AbortController();
  const [doing, bar, share] = [
    h("span", { role: "status" }, STEPS.sending),
    h("progress"),
    h("span"),
  ];
  const name = asked.file?.name ?? asked.name ?? asked.song_id;
  const stop = button("Cancel", () => cancel.abort(), { key: "Esc" });
  fill(
    main,
    h(
      "div.page.narrow",
      {},
      h("section.card.working", {}, h("h1", {}, own(name)), h("p", {}, doing, share), bar, stop),
    ),
  );
  const onProgress = (progress) => {
    const known = Number.isFinite(progress.share);
    fill(doing, progress.doing ?? STEPS[progress.step]);
    fill(share, known && percent(progress.share));
    if (known) bar.value = progress.share;
    else bar.removeAttribute("value");
  };
  try {
    last = {
      asked,
      answer: await send(asked, onProgress, AbortSignal.any([signal, cancel.signal])),
    };
    if (asked.song_id)
      location.replace("#/answer"); // Or going back would ask again.
    else location.hash = "#/answer";
  } catch (error) {
    if (!signal.aborted) showForm(main, signal, !cancel.signal.aborted && error);
  }
}

function showForm(main, signal, error) {
  const ask = (asked) =>
    identify(main, { ...asked, language: draft.language.trim() || null }, signal);
  const upload = (files) => {
    if (files.length > 1) toast("One file at a time here. `singable identify` takes folders.");
    else if (files.length) ask({ file: files[0] });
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
    h("input", { placeholder: UNNAMED, maxlength: 256, dir: "auto", autocomplete: "off" }),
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
      drop,
      h("label", {}, "Or paste its lyrics", lyrics),
      h(
        "div.inline",
        {},
        h("label", {}, "Their id or name", name),
        h("label", {}, "Language", language),
        h("button.primary", {}, "Identify"),
      ),
    ),
  );
  fill(main, form);
}

export function identifyScreen(main, parameters, signal) {
  if (parameters.has("song")) identify(main, { song_id: parameters.get("song") }, signal);
  else showForm(main, signal);
}

export function answerScreen(main, _, signal) {
  if (!last) return location.replace("#/identify");
  const { asked, answer } = last;
  const subject = asked.song_id
    ? { song_id: asked.song_id }
    : { lyrics: answer.lyrics, name: answer.query };
  const notices = answer.notices.map((notice) => h("p.notice", {}, sentence(notice)));
  const space = new Workspace(answer, subject, signal, notices);
  const recording = answer.heard_by && asked.file;
  if (recording) space.player.load(recording);

  const keep = h("input", { type: "checkbox" });
  const enqueue = button(
    "Add to the queue",
    async () => {
      enqueue.disabled = true;
      try {
        const { item } = await send(
          { ...asked, enqueue: true, keep_audio: keep.checked },
          () => {},
          signal,
        );
        if (may("review")) location.hash = address("#/review", { item });
        else toast("It is in the queue.");
      } catch (error) {
        enqueue.disabled = false;
        if (!signal.aborted) toast(sentence(error.message));
      }
    },
    { key: "q", kind: "primary" },
  );
  const queueing = [enqueue, recording && h("label.check", {}, keep, "Keep a copy of the audio")];
  fill(
    space.actions,
    (may("review") || may("write")) && queueing,
    h("a.button.last", { href: "#/identify" }, "Identify another"),
  );
  fill(main, space.element);
  space.open();
}
