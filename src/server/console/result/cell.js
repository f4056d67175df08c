// A cell is the JSON text of one value, just as the server wrote it. `JSON.parse` would round
// 64-bit integers and decimals, so it only ever sees strings.

export const NULL = "null";

export const isNumber = (cell) => cell[0] === "-" || (cell[0] >= "0" && cell[0] <= "9");

export const isNumericType = (type) => /^(BIGINT|DOUBLE|DECIMAL|NUMBER)/.test(type);

export const isTimeType = (type) => type === "TIMESTAMP" || type === "DATE";

/** Calls `onMember(name, cell)` for each member of a JSON object. */
export function eachMember(json, onMember) {
  let depth = 0;
  let start = 0;
  let name = null;
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') {
      for (at++; at < json.length && json[at] !== '"'; at++) if (json[at] === "\\") at++;
    } else if (character === "{" || character === "[") {
      if (++depth === 1) start = at + 1;
    } else if (character === ":" && depth === 1) {
      name = textOf(json.slice(start, at).trim());
      start = at + 1;
    } else if (character === "," || character === "}" || character === "]") {
      if (depth === 1 && name !== null) {
        onMember(name, json.slice(start, at).trim());
        start = at + 1;
      }
      if (character !== ",") depth--;
    }
  }
}

/** The content of a string, and the JSON of anything else. */
export function textOf(cell) {
  if (cell[0] !== '"') return cell;
  return cell.includes("\\") ? JSON.parse(cell) : cell.slice(1, -1);
}

const CONTROLS = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** One line of at most `length` characters, in which none is hidden or reorders the others. */
export function visible(text, length = 200) {
  const escape = (it) => ESCAPES[it] ?? `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return (text.length > length ? `${text.slice(0, length - 1)}…` : text).replace(CONTROLS, escape);
}

export const labelOf = (cell, length) => (cell === NULL ? "NULL" : visible(textOf(cell), length));
