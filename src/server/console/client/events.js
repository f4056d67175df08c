// Runs a query, and reads its answer as server-sent events.

import { Failure, request, unreachable } from "./request.js";

const NEWLINE = 10;

/** Calls `onEvent(name, data)` for each event until the answer ends. An `error` event is thrown. */
export async function queryEvents({ sql, isLive, signal }, onEvent) {
  const response = isLive
    ? await request(`api/live?${new URLSearchParams({ sql })}`, { signal })
    : await request("api/query?format=events", { method: "POST", body: sql, signal });
  let name = "";
  await readLines(response.body.getReader(), (line) => {
    if (line.startsWith("event:")) name = line.slice("event:".length).trim();
    if (!line.startsWith("data:")) return;
    const data = line.slice("data:".length);
    if (name === "error") throw new Failure(JSON.parse(data));
    onEvent(name, data);
  });
}

// Each line is decoded alone: a piece of a larger string would keep all of that string in memory.
async function readLines(reader, onLine) {
  const decoder = new TextDecoder();
  let line = "";
  for (;;) {
    const { done, value: bytes } = await reader.read().catch(() => Promise.reject(unreachable()));
    if (done) return;
    let start = 0;
    for (let end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      onLine(line + decoder.decode(bytes.subarray(start, end)));
      line = "";
    }
    line += decoder.decode(bytes.subarray(start), { stream: true });
  }
}
