// The rows of a result, kept in order as changes arrive.
//
// A change costs a look-up. Putting rows in their places is left to `settle`, which runs once for
// each painting, and compares only the rows that have moved.

import { NULL, eachMember } from "./cell.js";
import { compareKeys, sortKey } from "./order.js";

/** How long a removed row stays on show. */
export const LINGER_MS = 700;
/** More of them would crowd out the rows that are there. */
const MOST_LINGERING = 3;

export class Rows {
  /** Whether the snapshot has ended, so that each further event is a change. */
  isComplete = false;
  /** The number of events since the snapshot. */
  changes = 0;
  /** As of the last `settle`: the rows in order, lingering ones included. */
  list = [];

  #byKey = new Map();
  #arrivals = 0;
  #columnAt;
  #queryOrder;
  /** Rows with `isPlaced` false that belong in `list`. Each may also be at its old place there. */
  #unplaced = [];
  /** Removed rows that are still on show, oldest first. */
  #lingering = [];

  constructor({ columns, order = [] }) {
    this.columns = columns;
    this.#columnAt = new Map(columns.map(({ name }, at) => [name, at]));
    this.#queryOrder = order.map(({ column, descending, nulls_first }) => ({
      at: this.#columnAt.get(column),
      descending,
      nullsFirst: nulls_first,
    }));
    this.order = this.#queryOrder;
  }

  get size() {
    return this.#byKey.size;
  }

  get isSettled() {
    return this.#unplaced.length === 0 && this.#lingering.length === 0;
  }

  /** The cells of each row that is in the result now, in order. */
  current() {
    this.settle();
    return this.list.filter((row) => !row.removedAt).map((row) => row.cells);
  }

  /** Takes an `add`, an `update` or a `remove`. */
  apply(event, data) {
    let key, json;
    eachMember(data, (name, cell) => {
      if (name === "key") key = cell;
      if (name === "row") json = cell;
    });
    if (this.isComplete) this.changes++;
    const row = this.#byKey.get(key);
    if (event === "remove") this.#remove(key, row);
    else if (row) this.#update(row, this.#cells(json));
    else this.#add(key, this.#cells(json));
  }

  /** Sorts by one column, or with null as the query asked. */
  sortBy(term) {
    this.settle();
    this.order = term ? [term] : this.#queryOrder;
    for (const row of this.list) row.keys = this.#keys(row.cells);
    this.list.sort(this.#compare);
  }

  settle() {
    const horizon = performance.now() - LINGER_MS;
    const staying = this.#lingering.slice(-MOST_LINGERING).filter((row) => row.removedAt > horizon);
    const gone = this.#lingering.splice(0, this.#lingering.length - staying.length);
    if (gone.length === 0 && this.#unplaced.length === 0) return;
    for (const row of gone) row.isPlaced = false;
    const moved = this.#unplaced.filter((row) => !row.removedAt || staying.includes(row));
    const kept = this.list.filter((row) => row.isPlaced);
    this.list = merge(kept, moved.sort(this.#compare), this.#compare);
    for (const row of moved) row.isPlaced = true;
    this.#unplaced = [];
  }

  #add(key, cells) {
    const row = {
      cells,
      keys: this.#keys(cells),
      arrival: this.#arrivals++,
      isPlaced: false,
      addedAt: this.isComplete ? performance.now() : 0,
      removedAt: 0,
    };
    this.#byKey.set(key, row);
    this.#unplaced.push(row);
  }

  #update(row, cells) {
    const hasMoved = this.order.some(({ at }) => row.cells[at] !== cells[at]);
    row.cells = cells;
    if (!hasMoved) return;
    row.keys = this.#keys(cells);
    if (row.isPlaced) this.#unplaced.push(row);
    row.isPlaced = false;
  }

  #remove(key, row) {
    if (!this.#byKey.delete(key)) return;
    row.removedAt = performance.now();
    this.#lingering.push(row);
  }

  // A source with inferred columns can bring a new one in any row, so older rows may be short.
  #cells(json) {
    const cells = this.columns.map(() => NULL);
    eachMember(json, (name, cell) => {
      if (!this.#columnAt.has(name)) {
        this.#columnAt.set(name, this.columns.length);
        this.columns = [...this.columns, { name, type: "ANY" }];
      }
      cells[this.#columnAt.get(name)] = cell;
    });
    return cells;
  }

  #keys(cells) {
    return this.order.map(({ at }) => sortKey(cells[at] ?? NULL, this.columns[at].type));
  }

  #compare = (left, right) => {
    for (let term = 0; term < this.order.length; term++) {
      const order = compareKeys(left.keys[term], right.keys[term], this.order[term]);
      if (order !== 0) return order;
    }
    return left.arrival - right.arrival;
  };
}

/** Merges sorted lists, with a binary search for each item of the second. */
function merge(many, few, compare) {
  const merged = new Array(many.length + few.length);
  let from = 0;
  let to = 0;
  for (const item of few) {
    let low = from;
    for (let high = many.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (compare(many[middle], item) < 0) low = middle + 1;
      else high = middle;
    }
    while (from < low) merged[to++] = many[from++];
    merged[to++] = item;
  }
  while (from < many.length) merged[to++] = many[from++];
  return merged;
}
