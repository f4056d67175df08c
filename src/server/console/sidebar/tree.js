// A tree for the mouse, the keyboard and screen readers.
//
// An item has an `id` among its siblings, a `label` and a `kind`. It may have an `icon`, a `detail`,
// a `hint`, `children`, and functions that `open`, `edit` and `delete` it.

import { element, icon, iconButton, setChildren, setText } from "../page/dom.js";
import { visible } from "../result/cell.js";

export class Tree {
  #roots = [];
  /** The `item`, `parent` and `node` of each visible line, by its path. */
  #lines = new Map();
  /** The paths of the items that the user has opened or closed. */
  #toggled = new Set();
  #current = null;

  constructor(label) {
    const onkeydown = (event) => this.#onKey(event);
    this.node = element("div", { role: "tree", "aria-label": label, onkeydown });
  }

  show(roots) {
    const hadFocus = this.node.contains(document.activeElement);
    const place = [...this.#lines.keys()].indexOf(this.#current);
    this.#roots = roots;
    this.#lines = new Map(this.#flatten(roots, "", 1));
    setChildren(
      this.node,
      Array.from(this.#lines.values(), ({ node }) => node),
    );
    const paths = [...this.#lines.keys()];
    if (!this.#lines.has(this.#current)) this.#current = paths[Math.max(0, place)] ?? paths.at(-1);
    this.#select(this.#current, hadFocus && !this.node.contains(document.activeElement));
  }

  focusFirstChild() {
    const lines = [...this.#lines];
    const [path] = lines.find(([, { item }]) => item.open) ?? lines[0];
    this.#select(path, true);
  }

  *#flatten(items, parent, level) {
    for (const item of items) {
      const path = parent + JSON.stringify(item.id);
      const node = this.#lines.get(path)?.node ?? this.#create(item, path, level);
      const isExpanded = item.children && this.#toggled.has(path) !== Boolean(item.startsExpanded);
      node.ariaExpanded = isExpanded ?? null;
      node.title = item.hint ?? "";
      setText(node.querySelector(".detail"), item.detail ?? "");
      yield [path, { item, parent, node }];
      if (isExpanded) yield* this.#flatten(item.children, path, level + 1);
    }
  }

  #create(item, path, level) {
    const handler = (action) => (event) => {
      event.stopPropagation();
      this.#select(path, true);
      this.#act(action);
    };
    const tool = (action, iconName, title) =>
      item[action] && iconButton(iconName, title, handler(action), { tabindex: -1 });
    const twisty = item.children && icon("chevron");
    return element(
      "div",
      { role: "treeitem", class: item.kind, "aria-level": level, onclick: handler("open") },
      element("span", { class: "twisty", ...(twisty && { onclick: handler("toggle") }) }, twisty),
      item.icon && icon(item.icon),
      element("span", { class: "label" }, visible(item.label)),
      element("span", { class: "detail" }),
      tool("edit", "edit", "Name or edit"),
      tool("delete", "trash", "Delete"),
    );
  }

  #select(current, takesFocus) {
    this.#current = current;
    for (const [path, { node }] of this.#lines) node.tabIndex = path === current ? 0 : -1;
    if (takesFocus) this.#lines.get(current).node.focus();
  }

  #act(action) {
    const { item } = this.#lines.get(this.#current);
    if (item[action]) return item[action]();
    if (!item.children || action === "edit" || action === "delete") return;
    if (!this.#toggled.delete(this.#current)) this.#toggled.add(this.#current);
    this.show(this.#roots);
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const paths = [...this.#lines.keys()];
    const at = paths.indexOf(this.#current);
    const { node, parent } = this.#lines.get(this.#current);
    const goTo = (path) => path && this.#select(path, true);
    const action = {
      ArrowDown: () => goTo(paths[at + 1]),
      ArrowUp: () => goTo(paths[at - 1]),
      ArrowRight: () => (node.ariaExpanded === "false" ? this.#act("toggle") : goTo(paths[at + 1])),
      ArrowLeft: () => (node.ariaExpanded === "true" ? this.#act("toggle") : goTo(parent)),
      Home: () => goTo(paths[0]),
      End: () => goTo(paths.at(-1)),
      Enter: () => this.#act("open"),
      F2: () => this.#act("edit"),
      Delete: () => this.#act("delete"),
      Backspace: () => this.#act("delete"),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
