// The sidebar: the library as a tree, with a filter.

import { quoteName } from "../editor/sql.js";
import { element, icon } from "../page/dom.js";
import { Tree } from "./tree.js";

/** A larger table opens as a snapshot of its first rows. */
const MOST_LIVE_ROWS = 200_000;
const SAMPLE_ROWS = 1000;
const ICONS = { stream: "stream", view: "view", system: "bell" };

export class Explorer {
  #library;
  #workspace;
  #tree = new Tree("Tables and queries");
  #filter = element("input", {
    type: "search",
    placeholder: "Find",
    "aria-label": "Find a table, a column or a query",
    oninput: () => this.#update(),
    onkeydown: (event) => {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      event.preventDefault();
      this.#tree.focusFirstChild();
    },
  });

  constructor(root, library, workspace) {
    this.#library = library;
    this.#workspace = workspace;
    root.append(element("label", { class: "find" }, icon("search"), this.#filter), this.#tree.node);
    library.addEventListener("change", () => this.#update());
    this.#update();
  }

  focus() {
    document.body.classList.add("browsing");
    this.#filter.focus();
    this.#filter.select();
  }

  #update() {
    const { tables, saved, recent } = this.#library;
    const tableItems = (tables ?? []).map((table) => this.#table(table));
    this.#tree.show([
      this.#section("Tables", tableItems, tables ? "The script declares none" : "Loading"),
      this.#section("Saved queries", saved.map(this.#saved, this), "Nothing saved yet"),
      this.#section("Recent queries", recent.map(this.#recent, this), "Nothing run yet"),
    ]);
  }

  #section(label, items, whenEmpty) {
    const wanted = this.#filter.value.trim().toLowerCase();
    const matches = (item) =>
      `${item.label} ${item.hint ?? ""}`.toLowerCase().includes(wanted) ||
      item.children?.some(matches);
    const children = items.filter(matches);
    const note = items.length > 0 ? "No match" : whenEmpty;
    if (children.length === 0) children.push({ id: [note], label: note, kind: "note" });
    return { id: label, label, kind: "section", startsExpanded: true, children };
  }

  #table({ name, kind, rows, key, columns }) {
    const isLive = !(rows > MOST_LIVE_ROWS);
    const sql = `SELECT * FROM ${quoteName(name)}${isLive ? "" : ` LIMIT ${SAMPLE_ROWS}`}`;
    return {
      id: name,
      label: name,
      kind: "table",
      icon: ICONS[kind] ?? "table",
      detail: rows?.toLocaleString("en"),
      hint: `${name}: ${kind}`,
      open: () => this.#workspace.open({ sql, isLive }),
      children: columns.map((column) => ({
        id: column.name,
        label: column.name,
        kind: "column",
        icon: key.includes(column.name) ? "key" : "column",
        detail: column.type.toLowerCase(),
      })),
    };
  }

  #saved(query) {
    return {
      id: query.name,
      label: query.name,
      kind: "saved",
      icon: "save",
      hint: [query.description, query.sql].filter(Boolean).join("\n\n"),
      open: () => this.#workspace.open({ sql: query.sql, savedName: query.name }),
      edit: () => this.#library.edit(query),
      delete: () => this.#library.delete(query),
    };
  }

  #recent(query) {
    return {
      id: query.sql,
      label: query.sql.trim().replace(/\s+/g, " "),
      kind: "recent",
      icon: "clock",
      hint: query.sql,
      open: () => this.#workspace.open(query),
      edit: () => this.#library.edit({ sql: query.sql }),
      delete: () => this.#library.forget(query),
    };
  }
}
