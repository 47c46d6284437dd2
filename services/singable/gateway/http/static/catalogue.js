// Browse and search the catalogue, and read a song.

import { call, keepChecking, may, session } from "./api.js";
import { address, empty, fill, h, own } from "./dom.js";
import { Lines, sheet } from "./lines.js";
import { addPages, keepPlace, returnTo } from "./lists.js";
import { linkedAudio } from "./player.js";
import { counted, dotted, fieldList, language, titleOf } from "./wording.js";

const TYPING_MILLISECONDS = 200;
const MOST_SONGS_CHECKED = 1000; // The gateway's limit.

function row(song, onPick) {
  const attributes = onPick
    ? { type: "button", onclick: () => onPick(song) }
    : { href: address("#/song", { id: song.id }) };
  return h(
    onPick ? "button.row" : "a.row",
    { ...attributes, "data-id": song.id },
    h(
      "span.cell",
      {},
      h("strong", {}, own(titleOf(song))),
      h("small", {}, dotted(song.artist, language(song.language))),
      song.line && h("q", { dir: "auto" }, song.line),
    ),
    h(
      "span.cell",
      {},
      song.title && own(song.id),
      song.work && song.work !== song.id && h("small", {}, "work ", own(song.work)),
    ),
  );
}

/** Takes the songs that were taken down out of a list. */
async function dropRemoved(rows) {
  const shown = [...rows.children];
  for (let at = 0; at < shown.length; at += MOST_SONGS_CHECKED) {
    const some = shown.slice(at, at + MOST_SONGS_CHECKED);
    const song_ids = some.map((one) => one.dataset.id);
    const { removed } = await call("POST", "changes", { song_ids });
    for (const one of some) if (removed.includes(one.dataset.id)) one.remove();
  }
}

/** A search box over its results, which are links unless `onPick` is given. */
export function songSearch({ signal, onPick, onSearch, q = "", lyrics = true }) {
  const box = h("input", {
    type: "search",
    value: q,
    maxlength: 200,
    dir: "auto",
    "data-key": "/",
    "aria-label": "Search the catalogue",
    placeholder: "Title, artist, id, work or any field",
  });
  const inLyrics = h("input", { type: "checkbox", checked: lyrics && !session.withholds_lyrics });
  const [rows, foot] = [h("div.card.rows.songs"), h("div.more")];
  const total = h("p.muted.total", { role: "status" });
  let searching = new AbortController();
  let timer;

  function stop() {
    clearTimeout(timer);
    searching.abort();
  }

  async function search(place) {
    const mine = (searching = new AbortController()).signal;
    const terms = { q: box.value, lyrics: inLyrics.checked };
    onSearch?.(terms, place);
    const page = async (after) => {
      const found = await call("GET", address("songs", { ...terms, after }), undefined, mine);
      fill(total, found.count ? counted(found.count, "song") : nothingFits(terms));
      return { elements: found.songs.map((song) => row(song, onPick)), next: found.next };
    };
    if (await addPages(rows, foot, page, mine, { atLeast: place?.rows })) returnTo(place, rows);
  }

  function onkeydown(event) {
    const stops = [box, ...rows.children];
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.target === box && 1 }[event.key];
    if (!step || event.isComposing) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  }

  function oninput() {
    stop();
    for (const part of [rows, foot, total]) fill(part); // Or Enter could pick an earlier result.
    timer = setTimeout(search, TYPING_MILLISECONDS);
  }

  signal.addEventListener("abort", stop);
  keepChecking(() => dropRemoved(rows), signal);
  search(onPick ? null : keepPlace(rows, signal));
  const lyricsToo =
    !session.withholds_lyrics && h("label.check", {}, inLyrics, "In the lyrics too");
  return h(
    "div.search",
    { onkeydown },
    h("div.search-box", { oninput }, box, lyricsToo),
    total,
    rows,
    foot,
  );
}

function nothingFits({ q, lyrics }) {
  if (!q.trim()) return "The catalogue is empty: `singable add` fills it.";
  const unread = !lyrics && !session.withholds_lyrics;
  return unread ? "No song fits. The lyrics were not searched." : "No song fits.";
}

export function catalogueScreen(main, parameters, signal) {
  const search = songSearch({
    signal,
    onSearch: ({ q, lyrics }, place) => {
      const url = address("#/catalogue", { q, lyrics: !lyrics && "false" });
      history.replaceState(place ?? null, "", url);
    },
    q: parameters.get("q") ?? "",
    lyrics: parameters.get("lyrics") !== "false",
  });
  fill(main, h("div.page", {}, h("div.heading", {}, h("h1", {}, "Catalogue")), search));
}

export async function songScreen(main, parameters, signal) {
  const id = parameters.get("id");
  let [shown, showing] = [undefined, new AbortController()];

  async function follow() {
    const song = await call("GET", address("song", { id }), undefined, signal).catch((error) => {
      if (error.code !== "song_not_found") throw error;
      return null;
    });
    if (JSON.stringify(song) === shown) return;
    showing.abort();
    [shown, showing] = [JSON.stringify(song), new AbortController()];
    const gone = h("p", {}, own(id), " was taken down, or was never added.");
    fill(
      main,
      song
        ? songView(song, AbortSignal.any([signal, showing.signal]))
        : empty("Not in the catalogue", gone),
    );
  }

  await follow();
  keepChecking(follow, signal);
}

function songView(song, signal) {
  const lines = new Lines(signal);
  lines.show(sheet(song.lyrics, "song"), { song: { song_id: song.id } });
  lines.players.song.load(linkedAudio(song.fields));
  const how = song.lyrics.heard_by ? "heard in a recording" : "read from text";
  const others = address("#/identify", { song: song.id });
  const about = h(
    "section.card.query",
    {},
    h("h1", {}, own(titleOf(song))),
    h("p.muted", {}, dotted(song.artist, language(song.lyrics.language), how)),
    fieldList({ id: song.id, work: song.work, ...song.fields }),
    lines.players.song.audio,
    may("read") && h("p", {}, h("a.button", { href: others }, "Find its other versions")),
  );
  const words = h("section.proof", { "aria-label": "Lines" }, lines.element, lines.keys);
  const dock = h("footer.dock", {}, lines.bar);
  return h("div.workspace.alone", {}, h("aside", {}, about), words, dock);
}
