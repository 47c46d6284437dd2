// Requests to identify or queue an upload. They go on whichever screen is open.

import { Refusal, session, watch } from "./api.js";
import { address } from "./dom.js";

let underWay = 0;
addEventListener("beforeunload", (event) => underWay > 0 && event.preventDefault());

/** Sends a query. `asked` has a `file`, or else the JSON request's own fields. */
export async function send({ file, ...asked }, onProgress, signal) {
  const most = session.limits.max_audio_bytes;
  if (file?.size > most) {
    const message = `${file.name} is larger than ${most.toLocaleString("en")} bytes (SINGABLE_MAX_AUDIO_BYTES)`;
    throw new Refusal({ code: "limit_exceeded", message });
  }
  const path = file ? address("identify", { ...asked, name: file.name }) : "identify";
  underWay++;
  try {
    return await watch(path, file ?? asked, onProgress, signal);
  } finally {
    underWay--;
  }
}
