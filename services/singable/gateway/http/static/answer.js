// The last answer, which outlasts a reload, and adding its upload to the queue.

import { call, keepChecking, may } from "./api.js";
import { earlier } from "./decisions.js";
import { address, button, empty, fill, h, own, sentence, toast } from "./dom.js";
import { send } from "./jobs.js";
import { recall, remember } from "./memory.js";
import { labelOf } from "./wording.js";
import { Workspace } from "./workspace.js";

// What was `asked`, its `answer`, the `selected` candidate, and what came of `queueing` it.
let last = recall("answer");
let onQueueing = () => {};

export function setAnswer(asked, answer) {
  const matches = answer.matches.map(({ lines, ...match }) => match); // They quote the songs.
  const file = asked.file && { name: asked.file.name, size: asked.file.size };
  last = { asked, file, answer: { ...answer, matches, changed: [] } };
  save();
}

function save() {
  const lasting = last && { ...last, asked: { ...last.asked, file: undefined } };
  remember(
    "answer",
    last?.isQueueing ? { ...lasting, isQueueing: false, queueing: null } : lasting,
  );
}

const another = () => h("a.button.last", { href: "#/identify" }, "Identify another");

export async function answerScreen(main, _, signal) {
  if (!last) return location.replace("#/identify");
  const mine = last;
  let showing = new AbortController();
  const check = () => followCatalogue(mine).then((isNews) => isNews && show());

  function show() {
    if (signal.aborted) return;
    showing.abort();
    showing = new AbortController();
    if (mine.answer)
      return showAnswer(main, mine, check, AbortSignal.any([signal, showing.signal]));
    const why = "A song that this upload is a version of was taken down, and its words with it.";
    fill(main, empty("Withdrawn", h("p", {}, why), h("p.buttons", {}, another())));
  }

  await followCatalogue(mine).catch(() => {}); // The evidence will say what is wrong.
  show();
  keepChecking(check, signal);
}

/** Brings an answer up to date with takedowns and changes. Resolves to whether there were any. */
async function followCatalogue(mine) {
  const { answer, asked } = mine;
  if (!answer) return false;
  const song_ids = [...answer.matches.map((match) => match.id), asked.song_id].filter(Boolean);
  const { removed, changed } = await call("POST", "changes", {
    song_ids,
    revision: answer.revision,
  });
  if (!removed.length && changed.length === answer.changed.length) return false;
  const isGone = (match) => removed.includes(match.id);
  const isErased =
    removed.includes(asked.song_id) ||
    answer.matches.some((match) => isGone(match) && match.verdict !== "no_match");
  mine.answer = !isErased && {
    ...answer,
    changed,
    matches: answer.matches.filter((m) => !isGone(m)),
  };
  if (isErased && last === mine) last = null;
  save();
  return true;
}

function showAnswer(main, mine, check, signal) {
  const { asked, answer } = mine;
  const subject = asked.song_id
    ? { song_id: asked.song_id }
    : { lyrics: answer.lyrics, name: answer.query };
  const above = [
    answer.decision && earlier(answer, answer.decision),
    answer.notices.map((notice) => h("p.notice", {}, sentence(notice))),
  ];
  const space = new Workspace(answer, subject, signal, above);
  if (answer.audio_seconds && asked.file) space.player.load(asked.file);
  space.onChange = () => {
    mine.selected = space.match?.id;
    save();
  };
  space.onStale = () => check().catch(() => {});
  fill(space.actions, (may("review") || may("write")) && queueControls(mine, signal), another());
  fill(main, space.element);
  space.open(mine.selected);
}

function queueControls(mine, signal) {
  const keep = h("input", { type: "checkbox" });
  const status = h("span.muted.queueing", { role: "status" });
  // A browser gives a page no file again after a reload.
  const picker = h("input", {
    type: "file",
    hidden: true,
    onchange: () => {
      const [file] = picker.files;
      picker.value = "";
      if (file?.size !== mine.file.size) return toast("That is not ", own(mine.file.name), ".");
      mine.asked.file = new File([file], mine.file.name);
      enqueue(mine, keep.checked, signal);
    },
  });
  const onclick = () => {
    if (!mine.file || mine.asked.file) return enqueue(mine, keep.checked, signal);
    toast("Choose ", own(mine.file.name), " again, to send it.");
    picker.click();
  };
  const add = button("Add to the queue", onclick, { key: "q", kind: "primary" });
  onQueueing = () => {
    add.disabled = Boolean(mine.isQueueing);
    fill(status, mine.queueing);
  };
  onQueueing();
  const isRecording = mine.answer.audio_seconds && mine.file;
  return [
    add,
    isRecording && h("label.check", {}, keep, "Keep a copy of the audio"),
    status,
    picker,
  ];
}

/** Queues the upload, and says what came of it even if the screen has been left. */
async function enqueue(mine, keep_audio, signal) {
  const name = mine.answer.query;
  const tell = (queueing, isQueueing) => {
    Object.assign(mine, { queueing, isQueueing });
    save();
    onQueueing();
    if (!isQueueing) toast(own(name), `: ${queueing}`);
  };
  tell("Adding it to the queue…", true);
  try {
    const { item, item_state } = await send({ ...mine.asked, enqueue: true, keep_audio }, () => {});
    tell(outcome(item_state), false);
    if (may("review") && !signal.aborted) location.hash = address("#/review", { item });
  } catch (error) {
    tell(`It was not queued. ${sentence(error.message)}`, false);
  }
}

function outcome(state) {
  if (state === "pending") return "It is waiting in the queue.";
  if (state === "withdrawn") return "It was withdrawn, since its song was taken down.";
  return `It was already decided (${labelOf(state)}), so it is not waiting in the queue.`;
}
