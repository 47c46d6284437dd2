// Browse and search the catalogue, and read a song.

import { call, may, session } from "./api.js";
import { address, button, fill, h, loading, own, problem } from "./dom.js";
import { Lines, sheet } from "./lines.js";
import { linkedAudio } from "./player.js";
import { dotted, fieldList, language, titleOf } from "./wording.js";

const PAGE = 50;
const TYPING_MILLISECONDS = 200;

function row(song, onPick) {
  const attributes = onPick
    ? { type: "button", onclick: () => onPick(song) }
    : { href: address("#/song", { id: song.id }) };
  return h(
    onPick ? "button.row" : "a.row",
    attributes,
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
      own(song.id),
      song.work && song.work !== song.id && h("small", {}, "work ", own(song.work)),
    ),
  );
}

/** A search box over its results, which are links unless `onPick` is given. */
export function songSearch({ signal, onPick, onSearch, q = "", lyrics = false }) {
  const box = h("input", {
    type: "search",
    value: q,
    maxlength: 200,
    dir: "auto",
    "data-key": "/",
    "aria-label": "Search the catalogue",
    placeholder: "Title, artist, id, work or any field",
  });
  const inLyrics = h("input", { type: "checkbox", checked: lyrics });
  const [rows, foot] = [h("div.card.rows.songs"), h("div.more")];
  let searching = new AbortController();
  let timer;

  // The gateway reads only so many songs a request, so one page of results may take several.
  async function search(after) {
    searching.abort();
    const mine = (searching = new AbortController()).signal;
    const terms = { q: box.value, lyrics: inLyrics.checked };
    if (!after) fill(rows);
    fill(foot, loading("Searching"));
    onSearch?.(terms);
    const wanted = rows.children.length + PAGE;
    try {
      do {
        const page = await call("GET", address("songs", { ...terms, after }), undefined, mine);
        rows.append(...page.songs.map((song) => row(song, onPick)));
        after = page.next;
      } while (after && rows.children.length < wanted);
      const none = terms.q ? "No song fits." : "The catalogue is empty: `singable add` fills it.";
      fill(
        foot,
        after
          ? button("Show more", () => search(after))
          : !rows.children.length && h("p.muted", {}, none),
      );
    } catch (error) {
      if (!mine.aborted) fill(foot, problem(error));
    }
  }

  function onkeydown(event) {
    const stops = [box, ...rows.children];
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: event.target === box && 1 }[event.key];
    if (!step || event.isComposing) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  }

  function oninput() {
    clearTimeout(timer);
    searching.abort();
    fill(rows); // Or Enter could pick from the results of what was typed before.
    timer = setTimeout(search, TYPING_MILLISECONDS);
  }

  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    searching.abort();
  });
  search();
  const lyricsToo =
    !session.withholds_lyrics && h("label.check", {}, inLyrics, "In the lyrics too");
  return h(
    "div.search",
    { onkeydown },
    h("div.search-box", { oninput }, box, lyricsToo),
    rows,
    foot,
  );
}

export function catalogueScreen(main, parameters, signal) {
  const onSearch = (terms) => history.replaceState(null, "", address("#/catalogue", terms));
  const search = songSearch({
    signal,
    onSearch,
    q: parameters.get("q") ?? "",
    lyrics: parameters.has("lyrics"),
  });
  fill(main, h("div.page", {}, h("div.heading", {}, h("h1", {}, "Catalogue")), search));
}

export async function songScreen(main, parameters, signal) {
  const song = await call("GET", address("song", { id: parameters.get("id") }), undefined, signal);
  const lines = new Lines(signal);
  lines.show(sheet(song.lyrics, "song"), { song: { song_id: song.id } });
  lines.players.song.load(linkedAudio(song.fields));
  const how = song.lyrics.heard_by ? "heard in a recording" : "read from text";
  const about = h(
    "section.card.query",
    {},
    h("h1", {}, own(titleOf(song))),
    h("p.muted", {}, dotted(song.artist, language(song.lyrics.language), how)),
    fieldList({ id: song.id, work: song.work, ...song.fields }),
    lines.players.song.audio,
    may("read") &&
      h(
        "p",
        {},
        h(
          "a.button",
          { href: address("#/identify", { song: song.id }) },
          "Find its other versions",
        ),
      ),
  );
  const words = h("section.proof", { "aria-label": "Lines" }, lines.element, lines.keys);
  fill(
    main,
    h("div.workspace.alone", {}, h("aside", {}, about), words, h("footer.dock", {}, lines.bar)),
  );
}
