// Signing in: with a key, or on a gateway without keys, with a name for the decisions.

import { call, session } from "./api.js";
import { fill, h, loading, problem } from "./dom.js";

const STARTING_MILLISECONDS = 1500;

function ask(main, { title, hint, label, attributes, error }) {
  return new Promise((resolve) => {
    const input = h("input", { required: true, ...attributes });
    const onsubmit = (event) => {
      event.preventDefault();
      resolve(input.value.trim());
    };
    const parts = [
      h("h1", {}, title),
      h("p.muted", {}, hint),
      error && problem(error),
      h("label", {}, label, input),
    ];
    fill(main, h("form.card.sign-in", { onsubmit }, parts, h("button.primary", {}, "Continue")));
    input.focus();
  });
}

export async function askName(main) {
  const name = await ask(main, {
    title: "Who is reviewing?",
    hint: "This gateway has no keys, so decisions carry the name that you give.",
    label: "Your name",
    attributes: { maxlength: 100, pattern: ".*\\S.*", autocomplete: "name", dir: "auto" },
  });
  localStorage.setItem("reviewer", name.split(/\s+/).join(" "));
  dispatchEvent(new Event("named"));
}

/** Resolves once the gateway admits us. */
export async function signIn(main) {
  for (;;) {
    try {
      return Object.assign(session, await call("GET", "session"));
    } catch (error) {
      if (!["unauthenticated", "permission_denied"].includes(error.code)) {
        fill(
          main,
          h(
            "div.page.narrow",
            {},
            error.code === "not_ready" ? loading("The gateway is starting") : problem(error),
          ),
        );
        await new Promise((resolve) => setTimeout(resolve, STARTING_MILLISECONDS));
        continue;
      }
      const tried = sessionStorage.getItem("key");
      sessionStorage.removeItem("key");
      const key = await ask(main, {
        title: "Sign in",
        hint: "The key stays in this tab until you close it.",
        label: "API key",
        attributes: {
          type: "password",
          pattern: "\\s*[!-~]+\\s*",
          autocomplete: "current-password",
        },
        error: tried && error,
      });
      sessionStorage.setItem("key", key);
    }
  }
}
