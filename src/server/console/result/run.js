// One run of a query: its rows, how far it has got, and its attempts to reconnect.

import { queryEvents } from "../client/events.js";
import { Failure, unreachable } from "../client/request.js";
import { pause } from "../page/dom.js";
import { Rows } from "./rows.js";

// The grid must stay under the greatest height that browsers give an element.
const MOST_ROWS = 500_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;

export class Run {
  /** `loading`, `live`, `reconnecting`, `suspended`, `done`, `stopped` or `failed`. */
  state = "loading";
  /** Null until the columns are known. A new snapshot takes an old one's place when it is whole. */
  rows = null;
  failure = null;
  /** The latest thing that the server has warned of, such as a row that it had to skip. */
  warning = "";
  /** From the request to the end of the snapshot. */
  elapsedMs = 0;

  #onChange;
  #attempt;
  #retryMs = FIRST_RETRY_MS;

  constructor(sql, isLive, onChange) {
    this.sql = sql;
    this.isLive = isLive;
    this.#onChange = onChange;
    this.#follow();
  }

  get isRunning() {
    return !["done", "stopped", "failed"].includes(this.state);
  }

  stop() {
    if (this.isRunning) this.#end("stopped");
  }

  /** Gives up the connection of a live query until `resume`. */
  suspend() {
    if (this.isLive && this.isRunning) this.#end("suspended");
  }

  resume() {
    if (this.state !== "suspended") return;
    this.#enter("loading");
    this.#follow();
  }

  #enter(state, failure = null) {
    this.state = state;
    this.failure = failure;
    this.#onChange();
  }

  #end(state, failure) {
    this.#attempt.abort();
    this.#enter(state, failure);
  }

  async #follow() {
    const { signal } = (this.#attempt = new AbortController());
    while (!signal.aborted) {
      try {
        await this.#read(signal);
        if (!signal.aborted) this.#end("done");
      } catch (failure) {
        if (signal.aborted) return;
        if (!this.isLive || !failure.retry) return this.#end("failed", failure);
        this.#enter("reconnecting", failure);
        await pause(this.#retryMs);
        this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
      }
    }
  }

  async #read(signal) {
    const started = performance.now();
    let rows;
    await queryEvents({ sql: this.sql, isLive: this.isLive, signal }, (event, data) => {
      if (event === "snapshot_begin") {
        rows = new Rows(JSON.parse(data));
        this.rows ??= rows;
      } else if (event === "snapshot_end") {
        rows.isComplete = true;
        this.rows = rows;
        this.elapsedMs = performance.now() - started;
        this.#retryMs = FIRST_RETRY_MS;
        if (this.isLive) this.#enter("live");
      } else if (event === "warning") {
        this.warning = JSON.parse(data).message;
      } else if (event === "add" || event === "update" || event === "remove") {
        if (event === "add" && rows.size === MOST_ROWS) throw tooManyRows();
        rows.apply(event, data);
      }
      this.#onChange();
    });
    if (this.isLive || !rows?.isComplete) throw unreachable();
  }
}

function tooManyRows() {
  return new Failure({
    message: `The console holds ${MOST_ROWS.toLocaleString("en")} rows, and this result has more`,
    help: "filter it, group it, or add ORDER BY and LIMIT",
  });
}
