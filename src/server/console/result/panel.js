// Shows a run: its state, its grid and its chart, or why there is nothing to show.

import { Chart } from "../chart/chart.js";
import { button, counted, element, placeholder, setText } from "../page/dom.js";
import { visible } from "./cell.js";
import { downloadCsv, downloadJson } from "./download.js";
import { Grid } from "./grid.js";

const PAINT_MS = 80;
const RATE_MS = 1000;

const STATES = {
  loading: "Running",
  live: "Live",
  reconnecting: "Reconnecting",
  suspended: "Paused",
  done: "Snapshot",
  stopped: "Stopped",
  failed: "Failed",
};

export class ResultPanel {
  #run = null;
  #grid = new Grid();
  #chart = new Chart();
  #state = element("span", { class: "state", role: "status" });
  #summary = element("span", { class: "summary" });
  #problem = element("div", { class: "problem", role: "alert", hidden: true });
  #warning = element("div", { class: "problem mild", role: "status" });
  #notice = element("div", { class: "notice" });
  #chartButton = button("chart", "Chart", () => this.#toggleChart());
  #actions;
  #isDue = false;
  #rate = { rows: null };
  #rateTimer;

  /** `fileName` gives the name of a download. */
  constructor(fileName) {
    this.#actions = element(
      "fieldset",
      { class: "actions" },
      this.#chartButton,
      button("download", "CSV", () => downloadCsv(fileName(), this.#run.rows)),
      button("download", "JSON", () => downloadJson(fileName(), this.#run.rows)),
    );
    this.node = element(
      "section",
      { class: "result" },
      element("div", { class: "bar" }, this.#state, this.#summary, this.#actions),
      this.#problem,
      this.#warning,
      element("div", { class: "views" }, this.#grid.node, this.#chart.node, this.#notice),
    );
    this.#chartButton.ariaPressed = false;
    this.#paint();
  }

  show(run) {
    this.#run = run;
    this.#grid.node.scrollTo(0, 0);
    this.#paint();
  }

  /** However often this is called, painting leaves most of the time to reading and scrolling. */
  repaintSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    setTimeout(() => {
      this.#isDue = false;
      this.#paint();
    }, PAINT_MS);
  }

  #toggleChart() {
    this.#chartButton.ariaPressed = this.#chartButton.ariaPressed !== "true";
    this.#paint();
  }

  #paint() {
    const { state = "idle", rows, failure, warning = "" } = this.#run ?? {};
    this.#state.dataset.state = state;
    setText(this.#state, STATES[state] ?? "Not run");
    setText(this.#summary, rows ? this.#describe(rows) : "");
    this.#actions.disabled = !rows;
    this.#problem.hidden = !rows || !failure;
    if (failure) setText(this.#problem, [failure.message, failure.help].filter(Boolean).join(": "));
    setText(this.#warning, visible(warning));
    this.#grid.node.hidden = !rows;
    this.#chart.node.hidden = !rows || this.#chartButton.ariaPressed !== "true";
    this.#grid.show(rows);
    if (!this.#chart.node.hidden) this.#chart.show(rows);
    this.#showNotice(rows?.list.length ? null : this.#explainEmpty());
    if (rows && !rows.isSettled) this.repaintSoon();
  }

  #describe(rows) {
    const size = counted(rows.size, "row");
    if (this.#run.state === "done") return `${size} · ${Math.round(this.#run.elapsedMs)} ms`;
    if (this.#run.state !== "live") return size;
    const rate = this.#changesPerSecond(rows);
    return rate ? `${size} · ${counted(rate, "change")}/s` : size;
  }

  #changesPerSecond(rows) {
    const now = performance.now();
    const { changes } = rows;
    if (this.#rate.rows !== rows) this.#rate = { rows, changes, at: now, value: 0 };
    if (now - this.#rate.at >= RATE_MS) {
      const value = Math.round(((changes - this.#rate.changes) * 1000) / (now - this.#rate.at));
      this.#rate = { rows, changes, at: now, value };
    }
    // No event says that the changes have stopped.
    clearTimeout(this.#rateTimer);
    if (this.#rate.value > 0) this.#rateTimer = setTimeout(() => this.repaintSoon(), RATE_MS);
    return this.#rate.value;
  }

  #explainEmpty() {
    const { state, rows, failure } = this.#run ?? {};
    if (!state) return ["live", "Ask a question", "Pick a table, or write a query and run it."];
    if (state === "loading") return ["spinner", "Running", ""];
    if (state === "live") return ["live", "No rows yet", "Rows appear here as soon as they match."];
    if (rows) return ["table", "No rows", ""];
    if (!failure) return ["stop", "Stopped", "The query was stopped before it answered."];
    return ["warning", "The query did not run", failure.span ? "" : failure.message];
  }

  #showNotice(parts) {
    const key = String(parts);
    if (this.#notice.dataset.key === key) return;
    this.#notice.dataset.key = key;
    this.#notice.replaceChildren(...(parts ? [placeholder(...parts)] : []));
  }
}
