// Reduces rows to the few values that a chart can show.
//
// A plan has the `measure`, and the places of three columns: `y` is measured, for each `x` and
// each `split`. Only a value that comes from a single row keeps all its digits.

import { pause } from "../page/dom.js";
import { NULL, isNumber, labelOf, textOf } from "../result/cell.js";
import { formatNumber, timeStep } from "./scale.js";

const MOST_POINTS = 200;
const MOST_LINES = 8;
const SLICE_ROWS = 8000;

export const MEASURES = {
  Sum: ({ sum }) => sum,
  Average: ({ sum, count }) => sum / count,
  Minimum: ({ least }) => least,
  Maximum: ({ most }) => most,
  Count: ({ count }) => count,
};

/** The `count` of categories, and the `first` few: in the rows' order, or else largest first. */
export async function byCategory(rows, plan, keepsOrder) {
  const totals = new Map();
  await inSlices(rows, (cells) => include(totals, cells[plan.x] ?? NULL, cells, plan));
  const bars = Array.from(totals, ([cell, total]) => ({
    cell,
    value: valueOf(total, plan),
    total,
  }));
  if (!keepsOrder) bars.sort((left, right) => right.value - left.value);
  const describe = ({ cell, total }) => ({ label: labelOf(cell, 24), ...reading(total, plan) });
  return { count: bars.length, first: (count) => bars.slice(0, count).map(describe) };
}

/** The `lines`, each with a `label` and `points` in order of `time`; and how many were `omitted`. */
export async function overTime(rows, plan) {
  const times = new Float64Array(rows.length);
  await inSlices(rows, (cells, at) => (times[at] = Date.parse(textOf(cells[plan.x] ?? NULL))));
  const step = stepFor(times);
  const series = new Map();
  await inSlices(rows, (cells, at) => {
    if (Number.isNaN(times[at])) return;
    const name = cells[plan.split] ?? '""';
    if (!series.has(name)) series.set(name, new Map());
    include(series.get(name), Math.floor(times[at] / step) * step, cells, plan);
  });
  const names = [...series.keys()].filter((name) => series.get(name).size > 0).sort();
  const lines = names.slice(0, MOST_LINES).map((name) => ({
    label: labelOf(name, 24),
    points: Array.from(series.get(name), ([time, total]) => ({ time, ...reading(total, plan) })),
  }));
  for (const { points } of lines) points.sort((left, right) => left.time - right.time);
  return { lines, omitted: names.length - lines.length };
}

/** Lets the page answer its user while many rows are visited. */
async function inSlices(rows, visit) {
  for (let start = 0; start < rows.length; start += SLICE_ROWS) {
    if (start > 0) await pause(0);
    rows.slice(start, start + SLICE_ROWS).forEach((cells, at) => visit(cells, start + at));
  }
}

/** The milliseconds that one point stands for. While times are few, each is a point of its own. */
function stepFor(times) {
  const distinct = new Set();
  let [first, last] = [Infinity, -Infinity];
  for (const time of times) {
    if (time < first) first = time;
    if (time > last) last = time;
    if (distinct.size <= MOST_POINTS) distinct.add(time);
  }
  return distinct.size <= MOST_POINTS ? 1 : timeStep((last - first) / MOST_POINTS);
}

function include(totals, key, cells, { measure, y }) {
  const cell = measure === "Count" ? "1" : (cells[y] ?? NULL);
  if (!isNumber(cell)) return;
  const value = Number(cell);
  const total = totals.get(key);
  if (!total) return totals.set(key, { cell, count: 1, sum: value, least: value, most: value });
  total.count++;
  total.sum += value;
  total.least = Math.min(total.least, value);
  total.most = Math.max(total.most, value);
}

const valueOf = (total, { measure }) => MEASURES[measure](total);

function reading(total, plan) {
  const value = valueOf(total, plan);
  return { value, text: total.count === 1 ? total.cell : formatNumber(value) };
}
