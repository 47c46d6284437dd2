// Elements are built, never parsed, so users' text stays text.

const present = (child) => child || child === 0;

/** An element, as in h("a.big", {href}, ...children). Falsy attributes and children are left out. */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (present(value)) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

/** A user's text, whose direction must not disturb ours. */
export const own = (text) => h("bdi", {}, text);

/** A button, which `key` presses from the keyboard. */
export function button(label, onclick, { key, kind = "plain", ...more } = {}) {
  const hint = key && h("kbd", { "aria-hidden": "true" }, key.length > 1 ? key : key.toUpperCase());
  const attributes = {
    type: "button",
    onclick,
    "data-key": key,
    "aria-keyshortcuts": key,
    ...more,
  };
  return h(`button.${kind}`, attributes, label, hint);
}

export function address(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return query.size ? `${path}?${query}` : path;
}

export const problem = (error) => h("p.problem", { role: "alert" }, sentence(error.message));
export const sentence = (text) =>
  /^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
export const loading = (text) => h("p.loading", { role: "status" }, text);
export const empty = (title, ...rest) => h("div.empty", {}, h("h2", {}, title), rest);

export function dialog(title, ...content) {
  const close = button("×", () => element.close(), { kind: "quiet", "aria-label": "Close" });
  const element = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => element.remove() },
    h("div.dialog-body", {}, h("h2", { id: "dialog-title" }, title), content),
    close,
  );
  document.body.append(element);
  element.showModal();
  return element;
}

const TOAST_MILLISECONDS = 6000;
let toastTimer;

export function toast(...content) {
  const place = fill(document.getElementById("toast"), content.length > 0 && h("div", {}, content));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), TOAST_MILLISECONDS);
}
