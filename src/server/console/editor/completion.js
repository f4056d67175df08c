// Suggests columns, tables and keywords for the word that is being typed.

import { element, uniqueId } from "../page/dom.js";
import { KEYWORDS, quoteName, tokenize } from "./sql.js";

const MOST_SUGGESTIONS = 8;

export class Completion {
  node = element("ul", { class: "suggestions", role: "listbox", id: uniqueId(), hidden: true });

  #input;
  #copy;
  #library;
  #word;
  #suggestions = [];
  #chosen = 0;
  /** Enter starts a new line, unless the user has moved through the list. */
  #hasMoved = false;

  /** `copy` has the text of `input`, in an element for each line and for each token. */
  constructor(input, copy, library) {
    this.#input = input;
    this.#copy = copy;
    this.#library = library;
    input.setAttribute("aria-controls", this.node.id);
    for (const name of ["blur", "click"]) input.addEventListener(name, () => this.close());
  }

  update({ inputType, data }) {
    this.close();
    if (inputType !== "insertText" || data?.length !== 1) return;
    const { value, selectionStart } = this.#input;
    this.#word = tokenize(value).find(({ end }) => end === selectionStart);
    if (this.#word?.kind !== "name") return;
    this.#suggestions = this.#suggest(this.#word.text.toLowerCase());
    if (this.#suggestions.length > 0) this.#open();
  }

  close() {
    this.node.hidden = true;
    this.#input.removeAttribute("aria-activedescendant");
  }

  /** Returns whether the key was for the list. */
  takeKey({ key, ctrlKey, metaKey, shiftKey }) {
    if (this.node.hidden || ctrlKey || metaKey || shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) {
      this.#hasMoved = true;
      this.#choose((this.#chosen + step + this.#suggestions.length) % this.#suggestions.length);
    } else if (key === "Tab" || (key === "Enter" && this.#hasMoved)) {
      this.#accept(this.#chosen);
    } else {
      this.close();
      return key === "Escape";
    }
    return true;
  }

  #suggest(typed) {
    const named = this.#library.tablesIn(this.#input.value);
    const tables = this.#library.tables ?? [];
    const details = new Map([
      ...(named.length > 0 ? named : tables).flatMap(({ columns }) =>
        columns.map(({ name, type }) => [name, type.toLowerCase()]),
      ),
      ...tables.map(({ name, kind }) => [name, kind]),
      ...Array.from(KEYWORDS, (word) => [word, ""]),
    ]);
    return [...details]
      .filter(([name]) => name.length > typed.length && name.toLowerCase().startsWith(typed))
      .slice(0, MOST_SUGGESTIONS)
      .map(([name, detail]) => ({ text: detail ? quoteName(name) : name, detail }));
  }

  #open() {
    const options = this.#suggestions.map(({ text, detail }, at) => {
      const onmousedown = (event) => {
        event.preventDefault();
        this.#accept(at);
      };
      const attributes = { role: "option", id: uniqueId(), onmousedown };
      return element("li", attributes, text, element("small", {}, detail));
    });
    const { left, bottom } = this.#wordElement().getBoundingClientRect();
    this.node.replaceChildren(...options);
    this.node.hidden = false;
    this.node.style.left = `${Math.min(left, innerWidth - this.node.offsetWidth)}px`;
    this.node.style.top = `${bottom}px`;
    this.#hasMoved = false;
    this.#choose(0);
  }

  #wordElement() {
    const lines = this.#input.value.slice(0, this.#word.end).split("\n");
    let remaining = lines.at(-1).length;
    const pieces = [...this.#copy.children[lines.length - 1].children];
    return pieces.find((piece) => (remaining -= piece.textContent.length) <= 0);
  }

  #choose(chosen) {
    this.#chosen = chosen;
    [...this.node.children].forEach((option, at) => (option.ariaSelected = at === chosen));
    this.#input.setAttribute("aria-activedescendant", this.node.children[chosen].id);
  }

  // Of the ways to insert text, only `execCommand` can be undone.
  #accept(at) {
    this.#input.setSelectionRange(this.#word.start, this.#word.end);
    document.execCommand("insertText", false, this.#suggestions[at].text);
  }
}
