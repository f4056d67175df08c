// What there is to open: the server's tables and saved queries, and this browser's recent ones.
//
// It sends `change` when any of them may have changed, and `saved` when this user edits or deletes
// a saved query, with what that was `before` and is `after`.

import { getJson, request } from "../client/request.js";
import { Editor } from "../editor/editor.js";
import { namesIn } from "../editor/sql.js";
import { field, showDialog, toast } from "../page/dialog.js";
import { element } from "../page/dom.js";
import { forGood } from "../page/storage.js";

const MOST_RECENT = 20;

export class Library extends EventTarget {
  /** Null until the server has answered. */
  tables = null;
  saved = [];

  get recent() {
    return forGood.load("recent", []);
  }

  setTables(tables) {
    this.tables = tables;
    this.#send("change");
  }

  async refresh() {
    this.saved = await getJson("api/saved");
    this.#send("change");
  }

  /** The tables that a query names, in its order. */
  tablesIn(sql) {
    const byName = new Map(this.tables?.map((table) => [table.name.toLowerCase(), table]));
    return namesIn(sql).flatMap((name) => byName.get(name.toLowerCase()) ?? []);
  }

  remember(query) {
    this.#setRecent([query], query);
  }

  forget(query) {
    this.#setRecent([], query);
  }

  /** Asks for a name and a description, and saves. Gives the query, unless the user cancels. */
  async edit(before, sql = before.sql) {
    const name = element("input", { name: "name", value: before.name, required: true });
    const description = element("input", { name: "description", value: before.description });
    const editor = new Editor(sql, this);
    let after;
    await showDialog({
      title: before.name ? "Edit the saved query" : "Save the query",
      content: [field("Name", name), field("Description", description), editor.node],
      action: "Save",
      submit: async () => {
        const query = { name: name.value.trim(), description: description.value, sql: editor.sql };
        await this.#save(query, before.name);
        after = query;
        this.#send("saved", { before, after });
      },
    });
    return after;
  }

  async delete(query) {
    const report = (error) => toast(error.message);
    try {
      await request(pathOf(query.name), { method: "DELETE" });
      this.#send("saved", { before: query });
      toast(`Deleted ${query.name}`, { label: "Undo", run: () => this.#save(query).catch(report) });
      await this.refresh();
    } catch (error) {
      report(error);
    }
  }

  // The new name is written before the old one is deleted, so a failure loses nothing.
  async #save({ name, description, sql }, oldName) {
    // In a URL, one dot or two would name a folder.
    if (/^\.{0,2}$/.test(name)) throw new Error("Give the query a name.");
    if (sql.trim() === "") throw new Error("There is no query to save.");
    await this.refresh();
    const exists = (wanted) => this.saved.some((query) => query.name === wanted);
    if (name !== oldName && exists(name)) throw new Error("Another query has that name.");
    const body = JSON.stringify({ sql, description, table: this.tablesIn(sql)[0]?.name ?? "" });
    await request(pathOf(name), { method: "PUT", body });
    if (name !== oldName && exists(oldName)) await request(pathOf(oldName), { method: "DELETE" });
    await this.refresh();
  }

  #setRecent(first, without) {
    const others = this.recent.filter(({ sql }) => sql !== without.sql);
    forGood.store("recent", [...first, ...others].slice(0, MOST_RECENT));
    this.#send("change");
  }

  #send(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

const pathOf = (name) => `api/saved/${encodeURIComponent(name)}`;
