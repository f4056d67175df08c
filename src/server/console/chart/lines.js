// Lines over time, with a legend that gives their values at the pointer, or else their latest.

import { counted, element, shape } from "../page/dom.js";
import { formatMark, formatTime, linear, marks, roundStep, timeStep } from "./scale.js";

const MARGIN_PX = { left: 48, right: 28, top: 10, bottom: 26 };
const LEGEND_PX = 46;
const TIME_MARK_PX = 90;
const VALUE_MARK_PX = 56;
const MOST_DOTS = 30;

export class Lines {
  #legend = element("div", { class: "legend" });
  #canvas = shape("svg", {
    role: "img",
    "aria-label": "Line chart",
    onpointermove: ({ clientX }) => this.#point(clientX - this.#canvas.getBoundingClientRect().x),
    onpointerleave: () => this.#point(null),
  });
  #node = element("div", { class: "lines" }, this.#canvas, this.#legend);
  #crosshair = shape("g");
  #pointer = null;
  #drawn;

  /** The same element each time, or null if there is nothing to draw. */
  draw({ lines, omitted }, { width, height: whole }) {
    const points = lines.flatMap((line) => line.points);
    if (points.length === 0) return null;
    const height = whole - LEGEND_PX;
    const time = timeAxis(points, width, height);
    const value = valueAxis(points, width, height);
    const paths = lines.map((line, at) => path(line.points, at, time.x, value.y));
    this.#canvas.setAttribute("height", height);
    this.#canvas.replaceChildren(...value.shapes, ...time.shapes, ...paths, this.#crosshair);
    this.#drawn = { lines, omitted, points, height, x: time.x, y: value.y };
    this.#point(this.#pointer);
    return this.#node;
  }

  #point(pointer) {
    this.#pointer = pointer;
    const { lines, omitted, points, height, x, y } = this.#drawn;
    const distance = ({ time }) => Math.abs(x(time) - pointer);
    const nearer = (best, point) => (distance(point) < distance(best) ? point : best);
    const time = pointer === null ? null : points.reduce(nearer).time;
    const chosen = lines.map((line) =>
      line.points.findLast((it) => time === null || it.time === time),
    );

    const entries = lines.map(({ label }, at) =>
      element("span", { class: `line${at}` }, label, element("b", {}, chosen[at]?.text ?? "–")),
    );
    const when = time === null ? "latest" : new Date(time).toISOString();
    const note = omitted > 0 ? `${when}; ${counted(omitted, "line")} left out` : when;
    this.#legend.replaceChildren(...entries, element("small", {}, note));
    if (time === null) return this.#crosshair.replaceChildren();
    const dot = (point, at) =>
      point ? shape("circle", { class: `line${at}`, cx: x(time), cy: y(point.value), r: 4 }) : [];
    const ends = { y1: MARGIN_PX.top, y2: height - MARGIN_PX.bottom };
    const rule = shape("line", { class: "rule", x1: x(time), x2: x(time), ...ends });
    this.#crosshair.replaceChildren(rule, ...chosen.flatMap(dot));
  }
}

function timeAxis(points, width, height) {
  const times = points.map(({ time }) => time);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const x = linear(first, last, MARGIN_PX.left, width - MARGIN_PX.right);
  const step = timeStep(((last - first) * TIME_MARK_PX) / width);
  const label = (time) =>
    shape("text", { class: "middle", x: x(time), y: height - 10 }, formatTime(time, step));
  return { x, shapes: marks(first, last, step).map(label) };
}

function valueAxis(points, width, height) {
  const values = points.map(({ value }) => value);
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const step = roundStep(((most - least || 1) * VALUE_MARK_PX) / height);
  const [low, high] = [Math.floor(least / step) * step, Math.ceil(most / step) * step];
  const y = linear(low, high, height - MARGIN_PX.bottom, MARGIN_PX.top);
  const shapes = marks(low, high, step).flatMap((value) => [
    shape("line", { x1: MARGIN_PX.left, x2: width - MARGIN_PX.right, y1: y(value), y2: y(value) }),
    shape("text", { class: "end", x: MARGIN_PX.left - 8, y: y(value) }, formatMark(value)),
  ]);
  return { y, shapes };
}

function path(points, at, x, y) {
  const places = points.map(({ time, value }) => [x(time), y(value)]);
  const dots = places.length > MOST_DOTS ? [] : places;
  return shape(
    "g",
    { class: `line${at}` },
    shape("polyline", { points: places.join(" ") }),
    ...dots.map(([cx, cy]) => shape("circle", { cx, cy, r: 2.5 })),
  );
}
