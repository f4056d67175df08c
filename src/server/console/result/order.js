// Orders cells as the server orders their values.

import { NULL, isNumber, textOf } from "./cell.js";

// NaN stays text, which sorts after every number.
const UNBOUNDED = { inf: Infinity, "-inf": -Infinity };

/** A number, a bigint, a string or null, for `compareKeys`. */
export function sortKey(cell, type) {
  if (cell === NULL) return null;
  if (isNumber(cell)) return numberKey(cell, type);
  const text = textOf(cell);
  if (type === "TIMESTAMP") return nanoseconds(text);
  if (type === "INTERVAL") return seconds(text);
  return type === "DOUBLE" ? (UNBOUNDED[text] ?? text) : text;
}

export function compareKeys(left, right, { descending, nullsFirst }) {
  if (left === null || right === null)
    return ((left === null) - (right === null)) * (nullsFirst ? -1 : 1);
  const textLast = (typeof left === "string") - (typeof right === "string");
  const order = textLast || (left < right ? -1 : left > right ? 1 : 0);
  return descending ? -order : order;
}

function numberKey(cell, type) {
  // All the values of a decimal column have the same number of places.
  const digits = type.startsWith("DECIMAL") ? cell.replace(".", "") : cell;
  return digits.length > 15 && /^-?\d+$/.test(digits) ? BigInt(digits) : Number(digits);
}

function nanoseconds(text) {
  const fraction = /\.(\d+)/.exec(text)?.[1] ?? "";
  const whole = Date.parse(text.replace(/\.\d+/, ""));
  return Number.isNaN(whole) ? text : BigInt(whole) * 1_000_000n + BigInt(fraction.padEnd(9, "0"));
}

function seconds(text) {
  const count = (unit) => Number(new RegExp(`(-?\\d+) ${unit}`).exec(text)?.[1] ?? 0);
  const [, sign, hours, minutes, rest] = /(-?)(\d+):(\d+):([\d.]+)/.exec(text) ?? [];
  const clock = hours ? (hours * 3600 + minutes * 60 + Number(rest)) * (sign ? -1 : 1) : 0;
  return (count("year") * 360 + count("mon") * 30 + count("day")) * 86_400 + clock;
}
