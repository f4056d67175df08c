// The newest rows of LVAlerts, and a count of those that the user has not seen.

import { ANSWER_MS, request } from "../client/request.js";
import { visible } from "../result/cell.js";
import { button, element, iconButton, placeholder, setChildren } from "./dom.js";
import { forGood } from "./storage.js";

const MOST_ALERTS = 100;
const COLUMNS = "Created, Name, Severity, Message, CAST(Payload AS VARCHAR) AS Payload";
const NEWEST = `SELECT ${COLUMNS} FROM LVAlerts ORDER BY Created DESC LIMIT ${MOST_ALERTS}`;

export class Alerts {
  button = iconButton("bell", "Alerts", () => this.#toggle(), { "aria-expanded": "false" });

  #panel;
  #badge = element("span", { class: "badge", hidden: true });
  #list = element("ol");
  #empty = placeholder("bell", "No alerts", "CREATE ALERT in the server's script declares one.");
  /** The element and the time of each alert, by its JSON. */
  #shown = new Map();
  #seenUntil = forGood.load("alertsSeen", 0);

  constructor(panel, workspace) {
    this.#panel = panel;
    this.button.append(this.#badge);
    const showAll = () => workspace.open({ sql: "SELECT * FROM LVAlerts" });
    const bar = element(
      "div",
      { class: "bar" },
      element("h2", {}, "Alerts"),
      button(null, "Open as a query", showAll),
      iconButton("close", "Close the alerts", () => this.#toggle()),
    );
    panel.append(bar, this.#list, this.#empty);
  }

  async refresh() {
    const response = await request("api/query", {
      method: "POST",
      body: NEWEST,
      timeout: ANSWER_MS,
    });
    const lines = (await response.text()).split("\n").filter(Boolean);
    const entry = (line) => this.#shown.get(line) ?? describe(JSON.parse(line));
    this.#shown = new Map(lines.map((line) => [line, entry(line)]));
    setChildren(
      this.#list,
      Array.from(this.#shown.values(), ({ node }) => node),
    );
    this.#empty.hidden = lines.length > 0;
    this.#count();
  }

  #toggle() {
    this.#panel.hidden = !this.#panel.hidden;
    this.button.ariaExpanded = !this.#panel.hidden;
    this.#count();
  }

  #count() {
    const times = Array.from(this.#shown.values(), ({ time }) => time);
    if (!this.#panel.hidden && !document.hidden) {
      this.#seenUntil = Math.max(this.#seenUntil, ...times);
      forGood.store("alertsSeen", this.#seenUntil);
    }
    const unseen = times.filter((time) => time > this.#seenUntil).length;
    this.#badge.hidden = unseen === 0;
    this.#badge.textContent = unseen < MOST_ALERTS ? unseen : `${MOST_ALERTS - 1}+`;
    document.title = unseen === 0 ? "weir" : `(${this.#badge.textContent}) weir`;
  }
}

function describe({ Created, Name, Severity, Message, Payload }) {
  const time = new Date(Created);
  const isToday = time.toDateString() === new Date().toDateString();
  const when = isToday ? time.toLocaleTimeString() : time.toLocaleString();
  const node = element(
    "li",
    { "data-severity": String(Severity).toLowerCase() },
    element("strong", {}, visible(Name)),
    Severity !== null && element("span", { class: "severity" }, visible(String(Severity), 16)),
    element("time", { datetime: Created, title: Created }, when),
    element("p", {}, visible(Message || Payload || "")),
  );
  return { node, time: time.getTime() };
}
