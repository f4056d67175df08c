// A table that has elements only for the rows in view, and marks what changes in them.

import { showDialog } from "../page/dialog.js";
import { clamp, element, setChildren, uniqueId } from "../page/dom.js";
import { NULL, isNumber, isNumericType, labelOf, textOf } from "./cell.js";
import { Header } from "./header.js";
import { LINGER_MS } from "./rows.js";

const ROW_PX = 28;
const SPARE_ROWS = 4;
const FLASH_MS = 1100;

export class Grid {
  #rows = null;
  #header = new Header(() => this.paint());
  #window = element("div", { class: "window", role: "rowgroup" });
  #body = element("div", { class: "body" }, this.#window);
  /** For each row in view, its element and the cells that this shows. */
  #drawn = new Map();
  #cursor = { row: 0, column: 0 };
  #cursorId = uniqueId();

  node = element(
    "div",
    {
      class: "grid",
      role: "grid",
      tabindex: 0,
      "aria-label": "Result",
      "aria-activedescendant": this.#cursorId,
      onscroll: () => this.paint(),
      onkeydown: (event) => this.#onKey(event),
    },
    this.#header.node,
    this.#body,
  );

  constructor() {
    this.node.style.setProperty("--row", `${ROW_PX}px`);
    this.#window.addEventListener("mousedown", (event) => this.#onPress(event));
    this.#window.addEventListener("dblclick", () => this.#inspect());
    new ResizeObserver(() => this.paint()).observe(this.node);
  }

  show(rows) {
    this.#rows = rows;
    rows?.settle();
    this.paint();
  }

  paint() {
    if (!this.#rows) return;
    const { scrollTop, scrollHeight, clientHeight } = this.node;
    if (this.#header.show(this.#rows)) this.#drawn.clear();
    const { list } = this.#rows;
    const bottom = Math.max(0, (list.length + 1) * ROW_PX - clientHeight);
    const isFollowing = scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 1;
    const top = isFollowing ? bottom : Math.min(scrollTop, bottom);
    const first = Math.max(0, Math.floor(top / ROW_PX) - SPARE_ROWS);
    const inView = list.slice(first, Math.ceil((top + clientHeight) / ROW_PX) + SPARE_ROWS);

    this.#drawn = new Map(inView.map((row, at) => [row, this.#draw(row, first + at)]));
    setChildren(
      this.#window,
      Array.from(this.#drawn.values(), ({ node }) => node),
    );
    this.#window.style.transform = `translateY(${first * ROW_PX}px)`;
    this.#body.style.height = `${list.length * ROW_PX}px`;
    this.node.ariaRowCount = list.length + 1;
    this.#header.layOut(this.node);
    this.#drawCursor();
    if (isFollowing && top !== scrollTop) this.node.scrollTop = top;
  }

  #draw(row, place) {
    const drawn = this.#drawn.get(row) ?? this.#create(row);
    const { node } = drawn;
    if (drawn.place !== place) {
      node.firstChild.textContent = place + 1;
      node.ariaRowIndex = place + 2;
    }
    if (drawn.cells !== row.cells) {
      this.#rows.columns.forEach((_, at) => {
        if (drawn.cells && drawn.cells[at] === row.cells[at]) return;
        this.#fill(node.children[at + 1], row.cells[at] ?? NULL, at);
        if (drawn.cells) flash(node.children[at + 1], "updated", 0);
      });
    }
    if (row.removedAt && !node.classList.contains("removed")) {
      node.classList.add("removed");
      node.animate({ opacity: [1, 0.3] }, { duration: LINGER_MS, fill: "forwards" });
    }
    return { node, place, cells: row.cells };
  }

  #create(row) {
    const cells = this.#rows.columns.map(() => element("div", { role: "gridcell" }));
    const node = element("div", { role: "row" }, element("div", { role: "rowheader" }), ...cells);
    if (row.addedAt) flash(node, "added", performance.now() - row.addedAt);
    return { node };
  }

  #fill(node, cell, column) {
    const label = labelOf(cell);
    node.textContent = label;
    node.classList.toggle("null", cell === NULL);
    node.classList.toggle(
      "number",
      isNumber(cell) || isNumericType(this.#rows.columns[column].type),
    );
    this.#header.fit(column, label.length);
  }

  #drawCursor() {
    const row = this.#rows.list[this.#cursor.row];
    const node = this.#drawn.get(row)?.node.children[this.#cursor.column + 1];
    if (node?.id) return;
    this.#window.querySelector("[id]")?.removeAttribute("id");
    if (node) node.id = this.#cursorId;
  }

  #moveCursor(row, column) {
    this.#cursor = {
      row: clamp(row, 0, this.#rows.list.length - 1),
      column: clamp(column, 0, this.#rows.columns.length - 1),
    };
    const top = this.#cursor.row * ROW_PX;
    const least = top + 2 * ROW_PX - this.node.clientHeight;
    this.node.scrollTop = clamp(this.node.scrollTop, least, top);
    this.paint();
    document.getElementById(this.#cursorId)?.scrollIntoView({ block: "nearest" });
  }

  #onPress({ target }) {
    if (target.role !== "gridcell") return;
    const row = target.parentNode;
    this.#cursor = { row: row.ariaRowIndex - 2, column: [...row.children].indexOf(target) - 1 };
    this.#drawCursor();
  }

  #onKey(event) {
    if (event.target !== this.node || !this.#rows || event.altKey) return;
    const { row, column } = this.#cursor;
    const page = Math.floor(this.node.clientHeight / ROW_PX) - 1;
    const isCommand = event.ctrlKey || event.metaKey;
    const place = {
      ArrowUp: [row - 1, column],
      ArrowDown: [row + 1, column],
      ArrowLeft: [row, column - 1],
      ArrowRight: [row, column + 1],
      PageUp: [row - page, column],
      PageDown: [row + page, column],
      Home: [0, column],
      End: [Infinity, column],
    }[event.key];
    if (place) this.#moveCursor(...place);
    else if (event.key === "Enter" && !isCommand) this.#inspect();
    else if (event.key === "c" && isCommand && getSelection().isCollapsed) this.#copy();
    else return;
    event.preventDefault();
  }

  #cursorText() {
    return textOf(this.#rows.list[this.#cursor.row]?.cells[this.#cursor.column] ?? NULL);
  }

  // Browsers give the clipboard only to pages on loopback or HTTPS.
  #copy() {
    if (navigator.clipboard) navigator.clipboard.writeText(this.#cursorText());
    else this.#inspect();
  }

  #inspect() {
    const column = this.#rows.columns[this.#cursor.column];
    if (!column || this.#cursor.row >= this.#rows.list.length) return;
    const value = element("pre", { class: "value", tabindex: 0 }, this.#cursorText());
    showDialog({ title: column.name, content: [value] });
  }
}

function flash(node, change, ageMs) {
  if (ageMs >= FLASH_MS) return;
  const frames = { backgroundColor: [`var(--${change})`, "transparent"] };
  for (const earlier of node.getAnimations()) earlier.cancel();
  node.animate(frames, { id: change, duration: FLASH_MS, delay: -ageMs, easing: "ease-in" });
}
