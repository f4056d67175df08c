// The heading of a grid: the names of its columns, their widths, and the order that the user chose.

import { clamp, element, icon } from "../page/dom.js";
import { isNumericType, visible } from "./cell.js";

const LEAST_CHARACTERS = 8;
const MOST_CHARACTERS = 56;
const LEAST_PX = 48;

export class Header {
  node = element("div", { class: "heading", role: "row", "aria-rowindex": 1 });

  #onChange;
  #rows = null;
  #columns = [];
  /** For each column, the characters of its longest value so far, and pixels if it was dragged. */
  #widths = [];
  #chosenOrder = null;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Returns whether the columns are new. The same ones again keep their widths and their order. */
  show(rows) {
    if (rows.columns === this.#columns) return false;
    if (JSON.stringify(rows.columns) !== JSON.stringify(this.#columns)) {
      if (rows !== this.#rows) this.#chosenOrder = null;
      this.#widths = rows.columns.map(() => ({ characters: LEAST_CHARACTERS }));
      rows.columns.forEach(({ name }, at) => this.fit(at, name.length + 2));
    }
    this.#rows = rows;
    this.#columns = rows.columns;
    const titles = this.#columns.map((column, at) => this.#title(column, at));
    this.node.replaceChildren(element("div", { role: "columnheader" }, "#"), ...titles);
    if (this.#chosenOrder) rows.sortBy(this.#chosenOrder);
    this.#markOrder();
    return true;
  }

  /** Columns only widen, so that changing values do not shake the table. The last has no limit. */
  fit(at, characters) {
    const width = this.#widths[at];
    const isLast = at === this.#widths.length - 1;
    width.characters = clamp(characters, width.characters, isLast ? Infinity : MOST_CHARACTERS);
  }

  layOut(grid) {
    const rank = { characters: Math.max(2, String(this.#rows.list.length).length) };
    const tracks = [rank, ...this.#widths].map(({ characters, pixels }) =>
      pixels ? `${pixels}px` : `calc(${characters}ch + 26px)`,
    );
    grid.style.setProperty("--columns", tracks.join(" "));
  }

  #title({ name, type }, at) {
    return element(
      "div",
      { role: "columnheader", class: isNumericType(type) && "number" },
      element(
        "button",
        { title: `${name}: ${type}`, onclick: () => this.#cycleOrder(at) },
        element("span", {}, visible(name)),
        icon("arrow"),
      ),
      element("span", { class: "handle", onpointerdown: (event) => this.#drag(event, at) }),
    );
  }

  #cycleOrder(at) {
    const [term] = this.#rows.order;
    const isLast = this.#chosenOrder?.at === at && term.descending;
    this.#chosenOrder = isLast ? null : { at, descending: term?.at === at && !term.descending };
    this.#rows.sortBy(this.#chosenOrder);
    this.#markOrder();
    this.#onChange();
  }

  #markOrder() {
    const [term] = this.#rows.order;
    const direction = term?.descending ? "descending" : "ascending";
    for (const at of this.#columns.keys()) {
      this.node.children[at + 1].ariaSort = term?.at === at ? direction : null;
    }
  }

  #drag({ target, pointerId }, at) {
    const { left } = target.parentNode.getBoundingClientRect();
    target.setPointerCapture(pointerId);
    target.onpointermove = ({ clientX }) => {
      this.#widths[at].pixels = Math.max(LEAST_PX, clientX - left);
      this.#onChange();
    };
    target.onlostpointercapture = () => (target.onpointermove = null);
  }
}
