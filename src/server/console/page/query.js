// One open query: an editor, its buttons and its result.

import { Editor } from "../editor/editor.js";
import { canBeLive, isHarmless } from "../editor/sql.js";
import { ResultPanel } from "../result/panel.js";
import { Run } from "../result/run.js";
import { button, element } from "./dom.js";
import { COMMAND } from "./shortcuts.js";

export class QueryView {
  #library;
  #onChange;
  #run = null;
  #shownFailure = null;
  #result = new ResultPanel(() => this.title);
  #stopButton = button("stop", "Stop", () => this.stop(), {
    title: `${COMMAND}+.`,
    disabled: true,
  });

  /** `onChange` is called when `title` or `draft` may have changed. */
  constructor({ sql = "", savedName = null }, library, onChange) {
    this.savedName = savedName;
    this.#library = library;
    this.#onChange = onChange;
    this.editor = new Editor(sql, library, onChange);
    const bar = element(
      "div",
      { class: "bar" },
      button("play", "Run live", () => this.run(true), {
        class: "button primary",
        title: `${COMMAND}+Enter`,
      }),
      button("camera", "Snapshot", () => this.run(false), { title: `${COMMAND}+Shift+Enter` }),
      this.#stopButton,
      element(
        "div",
        { class: "actions" },
        button("save", "Save", () => this.save(), { title: `${COMMAND}+S` }),
      ),
    );
    const source = element("section", { class: "source" }, this.editor.node, bar);
    this.node = element("div", { class: "query", role: "tabpanel" }, source, this.#result.node);
  }

  get draft() {
    return { sql: this.editor.sql, savedName: this.savedName };
  }

  get title() {
    return this.savedName ?? this.#library.tablesIn(this.editor.sql)[0]?.name ?? "New query";
  }

  run(wantsLive) {
    const { sql } = this.editor;
    if (sql.trim() === "") return this.editor.focus();
    const isLive = wantsLive && canBeLive(sql);
    this.stop();
    this.editor.dismiss();
    this.#run = new Run(sql, isLive, () => this.#onProgress());
    this.#result.show(this.#run);
    this.#library.remember({ sql, isLive });
    this.#onProgress();
    this.#onChange();
  }

  /** Merely opening an `INSERT` or a `DELETE` must not run it. */
  runIfHarmless(wantsLive) {
    const isShowing = this.#run?.isRunning && this.#run.sql === this.editor.sql;
    if (isHarmless(this.editor.sql) && !isShowing) this.run(wantsLive);
  }

  stop() {
    this.#run?.stop();
  }

  setVisible(isVisible) {
    if (isVisible) this.#run?.resume();
    else this.#run?.suspend();
  }

  reconnect() {
    this.#run?.suspend();
    this.setVisible(!document.hidden);
  }

  async save() {
    const before = this.#library.saved.find(({ name }) => name === this.savedName) ?? {};
    const after = await this.#library.edit(before, this.editor.sql);
    if (after) this.followSaved(this.draft, after);
  }

  /** A saved query was edited or, with no `after`, deleted. Changes made in this tab are kept. */
  followSaved(before, after) {
    this.savedName = after?.name ?? null;
    if (after && this.editor.sql === before.sql && after.sql !== before.sql) {
      this.editor.sql = after.sql;
      this.stop();
      if (this.#run && !this.node.hidden) this.runIfHarmless(this.#run.isLive);
    }
    this.#onChange();
  }

  #onProgress() {
    const { failure, sql, isRunning } = this.#run;
    if (this.#stopButton.disabled === isRunning) this.#stopButton.disabled = !isRunning;
    if (failure?.span && failure !== this.#shownFailure) this.editor.showFailure(sql, failure);
    this.#shownFailure = failure;
    this.#result.repaintSoon();
  }
}
