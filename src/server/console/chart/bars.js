// A horizontal bar for each category, as many as fit.

import { clamp, counted, shape } from "../page/dom.js";
import { linear } from "./scale.js";

const LEAST_PITCH_PX = 22;
const MOST_PITCH_PX = 44;
const CHARACTER_PX = 7.2;
const GAP_PX = 10;

/** Null if there is nothing to draw. */
export function drawBars(categories, { width, height }) {
  const bars = categories.first(Math.max(1, Math.floor(height / LEAST_PITCH_PX) - 1));
  if (bars.length === 0) return null;
  const pitch = clamp(height / (bars.length + 1), LEAST_PITCH_PX, MOST_PITCH_PX);
  const room = (part) => Math.max(...bars.map((bar) => bar[part].length)) * CHARACTER_PX + GAP_PX;
  const left = room("label");
  const values = bars.map(({ value }) => value);
  const right = Math.max(left, width - room("text"));
  const x = linear(Math.min(0, ...values), Math.max(0, ...values) || Number.MIN_VALUE, left, right);

  const shapes = bars.map(({ label, value, text }, at) => {
    const [start, end] = [x(Math.min(0, value)), x(Math.max(0, value))];
    const box = { x: start, y: -0.32 * pitch, width: end - start, height: 0.64 * pitch, rx: 3 };
    return shape(
      "g",
      { class: "line0", transform: `translate(0 ${(at + 0.5) * pitch})` },
      shape("text", { x: left - GAP_PX, class: "end strong" }, label),
      shape("rect", box),
      shape("text", { x: end + GAP_PX / 2 }, text),
    );
  });
  const omitted = categories.count - bars.length;
  const place = { x: left, y: (bars.length + 0.5) * pitch };
  const note = omitted > 0 && shape("text", place, `and ${counted(omitted, "other")}`);
  return shape("svg", { width, height, role: "img", "aria-label": "Bar chart" }, ...shapes, note);
}
