// The address's fragment names the screen. A screen's signal aborts when it is left.

import { answerScreen } from "./answer.js";
import { call, may, reviewer, session } from "./api.js";
import { catalogueScreen, songScreen } from "./catalogue.js";
import { button, dialog, fill, h, own, problem } from "./dom.js";
import { identifyScreen } from "./identify.js";
import { reviewScreen } from "./item.js";
import { pressKey, showHelp } from "./keyboard.js";
import { remember } from "./memory.js";
import { queueScreen } from "./queue.js";
import { signIn } from "./signin.js";

// The screens, each with the section that it belongs to.
const SCREENS = new Map([
  ["#/queue", [queueScreen, "#/queue"]],
  ["#/review", [reviewScreen, "#/queue"]],
  ["#/identify", [identifyScreen, "#/identify"]],
  ["#/answer", [answerScreen, "#/identify"]],
  ["#/catalogue", [catalogueScreen, "#/catalogue"]],
  ["#/song", [songScreen, "#/catalogue"]],
]);

const main = document.querySelector("main");
const links = document.querySelectorAll(".top nav a");
const byId = (id) => document.getElementById(id);
let leaving = new AbortController();

async function route() {
  const [path, query] = location.hash.split("?");
  if (!SCREENS.has(path)) {
    return location.replace(byId("waiting").textContent || !may("read") ? "#/queue" : "#/identify");
  }
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [screen, section] = SCREENS.get(path);
  for (const link of links) {
    link.ariaCurrent = link.hash === section ? "page" : null;
    if (link.hash === section) document.title = `${link.firstChild.data.trim()} · Singable`;
  }
  document.querySelector("dialog")?.close();
  fill(main).focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    await screen(main, new URLSearchParams(query), signal);
  } catch (error) {
    if (!signal.aborted)
      fill(main, h("div.page.narrow", {}, problem(error), button("Try again", route)));
  }
}

function showWho() {
  const name = reviewer();
  fill(
    byId("who"),
    h("span.initial", { "aria-hidden": "true" }, name && [...name][0]),
    h("span.name", {}, own(name)),
  ).hidden = !name;
}

function showAccount() {
  const signOut = () => {
    leaving.abort(); // Which gives the item back, while there is still a key to do it with.
    sessionStorage.clear();
    localStorage.removeItem("reviewer");
    location.reload();
  };
  dialog(
    own(reviewer()),
    h("p.muted", {}, `Scopes: ${session.scopes.join(", ")}`),
    button("Sign out", signOut),
  );
}

function switchTheme() {
  const theme = localStorage.getItem("theme");
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem(
    "theme",
    (document.documentElement.dataset.theme = isDark ? "light" : "dark"),
  );
}

history.scrollRestoration = "manual"; // A list scrolls once its rows are there.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
byId("theme").addEventListener("click", switchTheme);
byId("help").addEventListener("click", showHelp);
byId("who").addEventListener("click", showAccount);
addEventListener("keydown", pressKey);
addEventListener("named", showWho);
addEventListener("signedout", () => {
  remember("answer", null);
  location.reload();
});
addEventListener("counts", ({ detail }) =>
  fill(byId("waiting"), detail.pending > 0 && detail.pending.toLocaleString()),
);
for (const type of ["dragover", "drop"]) {
  // A file that misses its target must not replace the page.
  addEventListener(
    type,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}

await signIn(main);
for (const link of links) link.hidden = link.dataset.scope && !may(link.dataset.scope);
links[0].parentElement.hidden = false;
showWho();
if (may("review")) await call("GET", "items?limit=1").catch(() => {}); // For the count.
addEventListener("hashchange", ({ newURL }) => {
  history.replaceState(history.state, "", newURL); // The old screen may have rewritten it.
  route();
});
route();
