// Puts the parts of the console together, and keeps them in step with the server.

import { getJson } from "./client/request.js";
import { Alerts } from "./page/alerts.js";
import { iconButton, pause, setText } from "./page/dom.js";
import { showShortcuts } from "./page/shortcuts.js";
import { themeButton } from "./page/theme.js";
import { Workspace } from "./page/workspace.js";
import { Explorer } from "./sidebar/explorer.js";
import { Library } from "./sidebar/library.js";

const POLL_MS = 2000;

const connection = document.getElementById("connection");
const library = new Library();
const workspace = new Workspace(document.getElementById("workspace"), library);
const explorer = new Explorer(document.getElementById("sidebar"), library, workspace);
const alerts = new Alerts(document.getElementById("alerts"), workspace);

document.getElementById("tools").append(
  iconButton("sidebar", "Tables and queries", () => document.body.classList.toggle("browsing")),
  alerts.button,
  themeButton(),
  iconButton("keyboard", "Keyboard shortcuts", showShortcuts),
);

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog")) return;
  const isCommand = event.ctrlKey || event.metaKey;
  const isPlain = !isCommand && !event.altKey && !event.target.matches("input, textarea, select");
  if (isCommand && event.key === "Enter") workspace.active.run(!event.shiftKey);
  else if (isCommand && event.key === "s") workspace.active.save();
  else if (isCommand && event.key === ".") workspace.active.stop();
  else if (isPlain && event.key === "/") explorer.focus();
  else if (isPlain && event.key === "e") workspace.active.editor.focus();
  else if (isPlain && event.key === "n") workspace.openBlank();
  else if (isPlain && event.key === "?") showShortcuts();
  else return;
  event.preventDefault();
});

function showConnection(state, text) {
  // A subscription can outlive its server without a sign, as when a laptop has slept.
  if (state === "live" && connection.dataset.state === "failed") workspace.active.reconnect();
  connection.dataset.state = state;
  setText(connection, text);
}

// Polling leaves the browser's few connections to a host for the queries that are on show.
for (;;) {
  try {
    library.setTables(await getJson("api/tables"));
    await Promise.all([library.refresh(), alerts.refresh()]);
    showConnection("live", location.host);
  } catch (error) {
    showConnection("failed", error.message);
  }
  await pause(POLL_MS);
}
