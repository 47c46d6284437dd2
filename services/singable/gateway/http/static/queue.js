// The queue as a list, and the export of its decisions.

import { call, download } from "./api.js";
import { address, button, empty, fill, h, own, sentence, toast } from "./dom.js";
import { addPages, keepPlace, returnTo } from "./lists.js";
import { badge, dotted, labelOf, language, moment, titleOf, workOf } from "./wording.js";

function row(item) {
  const { decision } = item;
  const cell = (first, second) => h("span.cell", {}, h("span", {}, first), h("small", {}, second));
  const isWaiting = item.state === "pending";
  const [best] = isWaiting && item.verdict !== "no_match" ? item.matches : [];
  const candidate =
    best && cell(own(titleOf(best)), `best candidate, score ${best.score.toFixed(2)}`);
  const how = [item.heard_by && "recording", isWaiting && item.returned && "back in the queue"];
  return h(
    "a.row",
    { href: address("#/review", { item: item.id }) },
    cell(
      h("strong", {}, own(titleOf(item))),
      dotted(item.title && item.query, item.artist, language(item.language), ...how),
    ),
    badge(isWaiting ? item.verdict : item.state),
    decision ? cell(own(workOf(item, decision)), own(decision.note ?? "")) : candidate || cell(),
    decision
      ? cell(own(decision.reviewer), moment(decision.decided_at))
      : cell(item.held_by && ["With ", own(item.held_by)], moment(item.queued_at)),
  );
}

function finder(query) {
  const box = h("input", {
    type: "search",
    value: query,
    maxlength: 2000,
    dir: "auto",
    "data-key": "/",
    "aria-label": "Find an upload by its id",
    placeholder: "An upload's id",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address("#/queue", { query: box.value.trim() });
  };
  return h("form.search-box", { onsubmit }, box, h("button", {}, "Find"));
}

async function save(format) {
  try {
    const href = URL.createObjectURL(await download(address("decisions", { format })));
    h("a", { href, download: `decisions.${format}` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    toast(sentence(error.message));
  }
}

function nothing(state, counts) {
  if (!state) return empty("No upload has that id");
  if (Object.values(counts).some(Boolean)) {
    return empty(state === "pending" ? "Nothing is waiting" : "No items here");
  }
  const command = h("code", {}, "singable identify uploads/ --enqueue");
  return empty(
    "The queue is empty",
    h("p", {}, "Doubtful verdicts come here from"),
    h("p", {}, command),
  );
}

export async function queueScreen(main, parameters, signal) {
  const query = parameters.get("query");
  const state = query ? null : (parameters.get("state") ?? "pending");
  const [rows, foot] = [h("div.card.rows.items"), h("div.more")];
  const items = (after) =>
    call("GET", address("items", { state, query, after }), undefined, signal);
  const first = await items();
  const { counts } = first;
  const page = async (after) => {
    const found = after ? await items(after) : first;
    return { elements: found.items.map(row), next: found.next };
  };
  const tab = ([name, count]) =>
    h(
      "a",
      { href: address("#/queue", { state: name }), "aria-current": name === state && "page" },
      labelOf(name),
      " ",
      h("span.count", {}, count.toLocaleString()),
    );
  const start = () => (location.hash = "#/review");
  fill(
    main,
    h(
      "div.page",
      {},
      h(
        "div.heading",
        {},
        h("h1", {}, "Review queue"),
        h(
          "div.buttons",
          {},
          button("Export CSV", () => save("csv")),
          button("Export JSONL", () => save("jsonl")),
          button("Start reviewing", start, { key: "Enter", kind: "primary" }),
        ),
      ),
      h(
        "nav.tabs",
        { "aria-label": "States" },
        Object.entries(counts)
          .filter(([name, count]) => count || name !== "withdrawn")
          .map(tab),
      ),
      finder(query),
      first.items.length ? [rows, foot] : nothing(state, counts),
    ),
  );
  const place = keepPlace(rows, signal);
  if (await addPages(rows, foot, page, signal, { atLeast: place?.rows })) returnTo(place, rows);
}
