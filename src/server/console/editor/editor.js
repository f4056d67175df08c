// A text area with no ink, over a coloured copy of its text. The server checks it as it is typed.

import { request } from "../client/request.js";
import { element, icon, uniqueId } from "../page/dom.js";
import { Completion } from "./completion.js";
import { tokenize } from "./sql.js";

const CHECK_MS = 600;
const EXAMPLE = "SELECT category, COUNT(*) AS n FROM a_table GROUP BY category";

export class Editor {
  #copy = element("pre", { "aria-hidden": "true" });
  #message = element("div", { class: "problem", role: "alert", id: uniqueId() });
  #input = element("textarea", {
    "aria-label": "SQL",
    "aria-describedby": this.#message.id,
    placeholder: EXAMPLE,
    spellcheck: "false",
    autocapitalize: "off",
    rows: 1,
  });
  #completion;
  #checkTimer;

  constructor(sql, library, onInput = () => {}) {
    this.#completion = new Completion(this.#input, this.#copy, library);
    const sheet = element("div", { class: "sheet" }, this.#copy, this.#input);
    const scroller = element("div", { class: "scroller" }, sheet);
    this.node = element("div", { class: "editor" }, scroller, this.#message, this.#completion.node);
    this.#input.addEventListener("input", (event) => {
      this.#paint();
      this.#completion.update(event);
      this.#checkSoon();
      onInput();
    });
    this.#input.addEventListener("keydown", (event) => {
      if (this.#completion.takeKey(event)) event.preventDefault();
      else if (event.key === "Escape") this.#input.blur();
    });
    this.sql = sql;
  }

  get sql() {
    return this.#input.value;
  }

  set sql(text) {
    this.#input.value = text;
    this.#paint();
  }

  focus() {
    this.#input.focus();
  }

  /** Takes away the suggestions and the error, for a run that is about to give its own. */
  dismiss() {
    clearTimeout(this.#checkTimer);
    this.#completion.close();
    this.#paint();
  }

  /** Does nothing if the text is no longer `sql`. */
  showFailure(sql, failure) {
    if (sql === this.sql) this.#paint(failure);
  }

  #checkSoon() {
    const { sql } = this;
    const report = (failure) => failure.span && this.showFailure(sql, failure);
    const check = () => request("api/check", { method: "POST", body: sql }).catch(report);
    clearTimeout(this.#checkTimer);
    if (sql.trim() !== "") this.#checkTimer = setTimeout(check, CHECK_MS);
  }

  #paint(failure) {
    this.#copy.replaceChildren(colour(this.sql, failure && placeOf(failure.span, this.sql)));
    this.#input.ariaInvalid = Boolean(failure);
    this.#message.replaceChildren(...(failure ? explain(failure) : []));
  }
}

function explain({ message, help, span }) {
  const words = element(
    "span",
    {},
    ...withCode(message),
    help && element("em", {}, ...withCode(help)),
  );
  return [icon("warning"), words, element("small", {}, `line ${span.line}, column ${span.column}`)];
}

/** The server puts names between backticks. */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? element("code", {}, piece) : piece));
}

/** From bytes of UTF-8 to places in a string. An error at the very end marks the last character. */
function placeOf(span, sql) {
  const bytes = new TextEncoder().encode(sql);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const index = (offset) => decoder.decode(bytes.subarray(0, offset)).length;
  const start = Math.min(index(span.start), sql.trimEnd().length - 1);
  return { start, end: Math.max(index(span.end), start + 1) };
}

/** An element for each line, in which the tokens that touch `wrong` are marked. */
function colour(sql, wrong) {
  const lines = document.createDocumentFragment();
  let line = lines.appendChild(element("div"));
  for (const { kind, text, start, end } of tokenize(sql)) {
    const isWrong = wrong && start < wrong.end && wrong.start < end;
    text.split("\n").forEach((piece, at) => {
      if (at > 0) line = lines.appendChild(element("div"));
      if (piece) line.append(element(isWrong ? "mark" : "span", { class: `sql-${kind}` }, piece));
    });
  }
  return lines;
}
