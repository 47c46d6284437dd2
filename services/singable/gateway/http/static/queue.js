// The queue as a list, and the export of its decisions.

import { call, download } from "./api.js";
import { address, button, empty, fill, h, own, sentence, toast } from "./dom.js";
import { LABELS, badge, dotted, language, moment, titleOf, workOf } from "./wording.js";

function row(item) {
  const [best] = item.matches;
  const { decision } = item;
  const cell = (first, second) => h("span.cell", {}, h("span", {}, first), h("small", {}, second));
  const candidate =
    best &&
    item.verdict !== "no_match" &&
    cell(own(titleOf(best)), `best candidate, score ${best.score.toFixed(2)}`);
  return h(
    "a.row",
    { href: address("#/review", { item: item.id }) },
    cell(
      h("strong", {}, own(titleOf(item))),
      dotted(item.artist, language(item.language), item.heard_by && "recording"),
    ),
    badge(decision ? item.state : item.verdict),
    decision ? cell(own(workOf(item, decision)), own(decision.note ?? "")) : candidate || cell(),
    decision
      ? cell(own(decision.reviewer), moment(decision.decided_at))
      : cell(item.held_by && ["With ", own(item.held_by)], moment(item.queued_at)),
  );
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
  const state = parameters.get("state") ?? "pending";
  const page = (after) => call("GET", address("items", { state, after }), undefined, signal);
  const first = await page();
  const { counts } = first;
  const [rows, foot] = [h("div.card.rows.items"), h("p.more")];
  const add = ({ items, next }) => {
    rows.append(...items.map(row));
    const more = () => {
      fill(foot);
      page(next).then(add, (error) => signal.aborted || toast(sentence(error.message)));
    };
    fill(foot, next && button("Show more", more));
  };
  add(first);
  const tab = ([name, count]) =>
    h(
      "a",
      { href: address("#/queue", { state: name }), "aria-current": name === state && "page" },
      LABELS[name][1],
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
      first.items.length ? [rows, foot] : nothing(state, counts),
    ),
  );
}
