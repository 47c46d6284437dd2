// Decisions as a person reads them: an item's own, and one made earlier on the same upload.

import { may, reviewer } from "./api.js";
import { address, button, h, own } from "./dom.js";
import { badge, moment, workOf } from "./wording.js";

function parts(answer, decision, fate, action) {
  return [
    badge(decision.decision),
    decision.work && h("strong", {}, own(workOf(answer, decision))),
    h("span.muted", {}, own(decision.reviewer), ` · ${moment(decision.decided_at)}`, fate),
    action,
    decision.note && h("q", { dir: "auto" }, decision.note),
  ];
}

/** An item's decisions, the latest first. The reviewer's own has a button that calls `undo`. */
export function decisionList(item, undo) {
  const row = (one) => {
    const stands = one.id === item.decision?.id;
    const isOwn = stands && one.reviewer === reviewer();
    const isLast = one.id === item.decisions.findLast((any) => !any.undone_at)?.id;
    const fate = one.undone_at ? " · undone" : !stands && (isLast ? " · set aside" : " · replaced");
    const action = isOwn && button("Undo", () => undo(one), { kind: "link" });
    return h(stands ? "li" : "li.past", {}, parts(item, one, fate, action));
  };
  return h("ol.card.history", { "aria-label": "Decisions" }, item.decisions.toReversed().map(row));
}

/** The decision that stands on this same upload, which may have had another id. */
export function earlier(answer, decision) {
  const href = address("#/review", { item: decision.item_id });
  const link = may("review") && h("a", { href }, "Open that item");
  const title = h("span.lead", {}, "This upload was decided before:");
  return h("ol.notice.history", {}, h("li", {}, title, parts(answer, decision, null, link)));
}
