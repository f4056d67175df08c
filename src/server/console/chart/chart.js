// A chart of a result: lines over a time, or bars by anything else. The user picks the columns.

import { clamp, element, pause, placeholder } from "../page/dom.js";
import { NULL, isNumber, isNumericType, isTimeType } from "../result/cell.js";
import { drawBars } from "./bars.js";
import { Lines } from "./lines.js";
import { MEASURES, byCategory, overTime } from "./summary.js";

/** The time between drawings, as a multiple of the time that one takes. */
const REST = 4;
const LEAST_REST_MS = 250;
const MOST_REST_MS = 2000;
const NONE = -1;
const IDENTIFIER = /(^|_)id$|I[Dd]$/;

export class Chart {
  #rows = null;
  #columns = "";
  #selects = {};
  #controls = element("div", { class: "controls", onchange: () => this.#drawSoon() });
  #plot = element("div", { class: "plot" });
  #lines = new Lines();
  #isStale = false;
  #isDrawing = false;

  node = element("figure", { class: "chart" }, this.#controls, this.#plot);

  constructor() {
    new ResizeObserver(() => this.#drawSoon()).observe(this.#plot);
  }

  show(rows) {
    this.#rows = rows;
    this.#drawSoon();
  }

  // One drawing at a time, and one more if anything changed meanwhile.
  async #drawSoon() {
    this.#isStale = true;
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    try {
      while (this.#isStale) {
        this.#isStale = false;
        const started = performance.now();
        await this.#draw();
        await pause(clamp(REST * (performance.now() - started), LEAST_REST_MS, MOST_REST_MS));
      }
    } finally {
      this.#isDrawing = false;
    }
  }

  async #draw() {
    const { clientWidth: width, clientHeight: height } = this.#plot;
    if (!this.#rows || width === 0) return;
    const { columns } = this.#rows;
    const rows = this.#rows.current();
    if (rows.length > 0) this.#offer(columns, rows[0]);
    this.#controls.hidden = rows.length === 0;
    const drawing = rows.length > 0 && (await this.#drawing(columns, rows, { width, height }));
    if (drawing === this.#plot.firstChild) return;
    this.#plot.replaceChildren(drawing || placeholder("chart", "Nothing to draw", ""));
  }

  async #drawing(columns, rows, size) {
    const { measure, y, x, split } = this.#selects;
    const plan = { measure: measure.value, y: +y.value, x: +x.value, split: +split.value };
    const isOverTime = isTimeType(columns[plan.x].type);
    y.parentNode.hidden = plan.measure === "Count";
    split.parentNode.hidden = !isOverTime;
    if (!isOverTime)
      return drawBars(await byCategory(rows, plan, this.#rows.order.length > 0), size);
    return this.#lines.draw(await overTime(rows, plan), size);
  }

  /** Fills the menus, with a guess at what the user wants, if the columns are new. */
  #offer(columns, sample) {
    if (this.#columns === JSON.stringify(columns)) return;
    this.#columns = JSON.stringify(columns);
    const all = [...columns.keys()];
    const numbers = all.filter(
      (at) => isNumericType(columns[at].type) || isNumber(sample[at] ?? NULL),
    );
    const times = all.filter((at) => isTimeType(columns[at].type));
    const labels = all.filter((at) => !numbers.includes(at) && !times.includes(at));
    const x = times[0] ?? labels[0] ?? 0;
    const y = numbers.find((at) => at !== x && !IDENTIFIER.test(columns[at].name));
    const measure = y === undefined ? "Count" : times.length > 0 ? "Average" : "Sum";
    const measures = numbers.length > 0 ? Object.keys(MEASURES) : ["Count"];
    const named = (places) => places.map((at) => [at, columns[at]?.name ?? "nothing"]);
    this.#controls.replaceChildren(
      this.#menu(
        "measure",
        "",
        measures.map((name) => [name, name]),
        measure,
      ),
      this.#menu("y", "of", named(numbers), y),
      this.#menu("x", "by", named(all), x),
      this.#menu(
        "split",
        "for each",
        named([NONE, ...labels]),
        labels.length === 1 ? labels[0] : NONE,
      ),
    );
  }

  #menu(name, words, choices, chosen) {
    const options = choices.map(([value, label]) =>
      element("option", { value, selected: value === chosen }, label),
    );
    this.#selects[name] = element("select", { name, "aria-label": words || "Measure" }, ...options);
    return element("label", {}, words, this.#selects[name]);
  }
}
