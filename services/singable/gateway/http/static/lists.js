// Lists that come in pages, and that Back returns to at the same place.

import { button, fill, loading, problem } from "./dom.js";

/**
 * Adds pages to `rows` until it has `atLeast` rows, and offers the next page in `foot`.
 * `page(after)` resolves to `{elements, next}`. Resolves to whether all went well.
 */
export async function addPages(rows, foot, page, signal, { after, atLeast = 0 } = {}) {
  const more = (label) => button(label, () => addPages(rows, foot, page, signal, { after }));
  fill(foot, loading("Loading"));
  try {
    do {
      const { elements, next } = await page(after);
      signal.throwIfAborted();
      rows.append(...elements);
      after = next;
    } while (after && rows.children.length < atLeast);
    fill(foot, after && more("Show more"));
    return true;
  } catch (error) {
    if (!signal.aborted) fill(foot, problem(error), more("Try again"));
    return false;
  }
}

/** Notes the list's place in the history at each click. Returns the place that was noted last. */
export function keepPlace(rows, signal) {
  const note = ({ target }) => {
    const href = target.closest("a.row")?.getAttribute("href");
    history.replaceState({ rows: rows.children.length, top: scrollY, href }, "");
  };
  addEventListener("click", note, { signal, capture: true });
  return history.state;
}

export function returnTo(place, rows) {
  if (!place) return;
  const row = [...rows.children].find((one) => one.getAttribute("href") === place.href);
  row?.focus({ preventScroll: true });
  scrollTo(0, place.top);
}
