// Saves a result as a file.

import { element } from "../page/dom.js";
import { NULL, isNumber, textOf } from "./cell.js";

const BYTE_ORDER_MARK = "\ufeff";
const KEEP_URL_MS = 60_000;

/** CSV for a spreadsheet, in which text cannot become a formula: `--output-format excel`. */
export function downloadCsv(name, rows) {
  const field = (cell = NULL) => (cell === NULL ? "" : isNumber(cell) ? cell : text(textOf(cell)));
  const header = rows.columns.map((column) => text(column.name));
  const lines = rows.current().map((cells) => rows.columns.map((_, at) => field(cells[at])));
  const content = [header, ...lines].map((fields) => `${fields.join(",")}\n`).join("");
  download(`${name}.csv`, "text/csv", BYTE_ORDER_MARK + content);
}

/** An array with an object for each row. */
export function downloadJson(name, rows) {
  const keys = rows.columns.map((column) => JSON.stringify(column.name));
  const members = (cells) => keys.map((key, at) => `${key}:${cells[at] ?? NULL}`);
  const objects = rows.current().map((cells) => `\n{${members(cells).join(",")}}`);
  download(`${name}.json`, "application/json", `[${objects.join(",")}\n]\n`);
}

// Some locales split fields at semicolons, which would let a formula start in mid-text.
function text(value) {
  const defused = /^([\t\r]|\s*[=+\-@])/.test(value) ? `'${value}` : value;
  return /^$|[",;\t\r\n]/.test(defused) ? `"${defused.replaceAll('"', '""')}"` : defused;
}

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_URL_MS);
}
