// The list of keys.

import { showDialog } from "./dialog.js";
import { element } from "./dom.js";

export const COMMAND = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

const SHORTCUTS = [
  ["Run live", `${COMMAND} Enter`],
  ["Take a snapshot", `${COMMAND} Shift Enter`],
  ["Stop", `${COMMAND} .`],
  ["Save the query", `${COMMAND} S`],
  ["Complete a name", "Tab"],
  ["Leave the editor", "Esc"],
  ["Go to the editor", "E"],
  ["Start a new query", "N"],
  ["Find a table or a query", "/"],
  ["Open a table or a query, or see a whole cell", "Enter"],
  ["Rename or edit a query", "F2"],
  ["Delete a query, or close a tab", "Delete"],
];

export function showShortcuts() {
  const entries = SHORTCUTS.flatMap(([action, keys]) => [
    element("dt", {}, action),
    element("dd", {}, ...keys.split(" ").map((key) => element("kbd", {}, key))),
  ]);
  showDialog({ title: "Keyboard shortcuts", content: [element("dl", {}, ...entries)] });
}
