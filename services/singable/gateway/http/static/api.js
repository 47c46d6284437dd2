// The JSON API. The key lasts as long as the tab, and is never in a cookie or a URL.

const BASE = "api/v1/";
const CHECKS_A_LEASE = 4;

/** The caller's name, scopes and limits, as `GET /session` gave them. */
export const session = { scopes: [] };
export const may = (scope) => session.scopes.includes(scope);
export const reviewer = () => session.name ?? localStorage.getItem("reviewer");

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

const unreachable = () =>
  new Refusal({ code: "unreachable", message: "The gateway does not answer. Try again." });

function headers(body) {
  const [key, name] = [sessionStorage.getItem("key"), localStorage.getItem("reviewer")];
  return {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(name && { "X-Reviewer": encodeURIComponent(name) }),
    ...(body && {
      "Content-Type": body instanceof Blob ? "application/octet-stream" : "application/json",
    }),
  };
}

function refusal(status, text) {
  let error = {
    code: "http",
    message: `Something between here and the gateway answered ${status}.`,
  };
  try {
    error = JSON.parse(text).error ?? error;
  } catch {
    // Not JSON: a proxy answered with its own page.
  }
  if (error.code === "unauthenticated" && session.scopes.length)
    dispatchEvent(new Event("signedout"));
  return new Refusal(error);
}

async function send(method, path, body, signal) {
  let response;
  try {
    const options = { method, headers: headers(body), body: body && JSON.stringify(body), signal };
    options.keepalive = method === "DELETE"; // An item is given back even as the page goes.
    response = await fetch(BASE + path, options);
  } catch (error) {
    throw signal?.aborted ? error : unreachable();
  }
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function call(method, path, body, signal) {
  const response = await send(method, path, body, signal);
  const reply = await response.json().catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (reply.counts) dispatchEvent(new CustomEvent("counts", { detail: reply.counts }));
  return reply;
}

export const download = async (path, signal) => (await send("GET", path, undefined, signal)).blob();

/** Runs `check` a few times a lease, and when the tab is shown or hidden. Failures are ignored. */
export function keepChecking(check, signal) {
  if (signal.aborted) return;
  const run = () => check().catch(() => {});
  const timer = setInterval(run, (1000 * session.lease_seconds) / CHECKS_A_LEASE);
  document.addEventListener("visibilitychange", run, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** Posts a file or an object and reports its progress, which only XMLHttpRequest can do. */
export function watch(path, body, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const lastLine = () => request.responseText.split("\n").at(-2) ?? "";
    request.open("POST", BASE + path);
    for (const pair of Object.entries({ ...headers(body), Accept: "application/x-ndjson" })) {
      request.setRequestHeader(...pair);
    }
    request.upload.onprogress = ({ loaded, total }) =>
      onProgress({ step: "sending", share: loaded / total });
    request.onprogress = () => {
      if (lastLine().startsWith('{"progress"')) onProgress(JSON.parse(lastLine()).progress);
    };
    request.onload = () => {
      const line = lastLine();
      if (request.status !== 200 || line.startsWith('{"error"'))
        reject(refusal(request.status, line));
      else if (line.startsWith('{"query"')) resolve(JSON.parse(line));
      else reject(unreachable());
    };
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(signal.reason);
    signal?.addEventListener("abort", () => request.abort());
    request.send(body instanceof Blob ? body : JSON.stringify(body));
  });
}
