// The open queries, a tab for each.
//
// A browser makes at most six connections to a host, so only the query on show stays subscribed.
// The others take a new snapshot when they come back into view.

import { visible } from "../result/cell.js";
import { element, iconButton, setChildren } from "./dom.js";
import { QueryView } from "./query.js";
import { forTab } from "./storage.js";

export class Workspace {
  active = null;

  #root;
  #library;
  /** The tab of each view, from left to right. */
  #tabs = new Map();
  #tabList = element("div", { role: "tablist", onkeydown: (event) => this.#onKey(event) });

  constructor(root, library) {
    this.#root = root;
    this.#library = library;
    const add = iconButton("plus", "New query", () => this.openBlank());
    root.replaceChildren(element("div", { class: "tabs" }, this.#tabList, add));
    library.addEventListener("saved", ({ detail }) => this.#follow(detail));
    library.addEventListener("change", () => this.#update());
    document.addEventListener("visibilitychange", () => this.active.setVisible(!document.hidden));

    const { drafts = [], activeAt } = forTab.load("tabs", {});
    const views = drafts.map((draft) => this.#add(draft));
    if (views[activeAt]) this.#activate(views[activeAt]);
    else this.openBlank();
  }

  openBlank() {
    this.#activate(this.#add({}));
    this.active.editor.focus();
  }

  /** Runs a query, in the tab that already has it if there is one. */
  open({ isLive = true, ...draft }) {
    const isSame = (view) =>
      view.editor.sql === draft.sql && (!draft.savedName || view.savedName === draft.savedName);
    const blank = this.active.editor.sql.trim() === "" && this.active;
    this.#activate([...this.#tabs.keys()].find(isSame) ?? this.#add(draft));
    if (blank) this.#close(blank);
    this.active.runIfHarmless(isLive);
    document.body.classList.remove("browsing");
  }

  #add(draft) {
    const view = new QueryView(draft, this.#library, () => this.#update());
    const close = (event) => {
      event.stopPropagation();
      this.#close(view);
    };
    const tab = element(
      "div",
      { role: "tab", onclick: () => this.#activate(view) },
      element("span"),
      iconButton("close", "Close the tab", close, { tabindex: -1 }),
    );
    this.#tabs.set(view, tab);
    view.setVisible(false);
    this.#root.append(view.node);
    return view;
  }

  #activate(view) {
    if (view === this.active) return;
    this.active?.setVisible(false);
    this.active = view;
    view.setVisible(true);
    this.#update();
    this.#tabs.get(view).scrollIntoView({ block: "nearest" });
  }

  #close(view) {
    const neighbour = this.#beside(view, 1) ?? this.#beside(view, -1);
    view.stop();
    view.node.remove();
    this.#tabs.delete(view);
    if (!neighbour) this.openBlank();
    else if (view === this.active) this.#activate(neighbour);
    this.#update();
  }

  #beside(view, step) {
    const views = [...this.#tabs.keys()];
    return views[views.indexOf(view) + step];
  }

  #onKey({ key }) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) this.#activate(this.#beside(this.active, step) ?? this.active);
    else if (key === "Delete") this.#close(this.active);
    else return;
    this.#tabs.get(this.active).focus();
  }

  #follow({ before, after }) {
    for (const view of this.#tabs.keys()) {
      if (before.name && view.savedName === before.name) view.followSaved(before, after);
    }
  }

  #update() {
    for (const [view, tab] of this.#tabs) {
      tab.firstChild.textContent = visible(view.title);
      tab.ariaSelected = view === this.active;
      tab.tabIndex = view === this.active ? 0 : -1;
      view.node.hidden = view !== this.active;
    }
    setChildren(this.#tabList, [...this.#tabs.values()]);
    const views = [...this.#tabs.keys()];
    const drafts = views.map((view) => view.draft);
    forTab.store("tabs", { drafts, activeAt: views.indexOf(this.active) });
  }
}
