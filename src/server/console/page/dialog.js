// A modal form, and a passing message.

import { button, element, uniqueId } from "./dom.js";

const TOAST_MS = 7000;
const MOST_TOASTS = 3;

export function field(label, control) {
  return element("label", { class: "field" }, element("span", {}, label), control);
}

/** Resolves when it has closed. If `submit` throws, it stays open and shows the message. */
export function showDialog({ title, content, problem, action, submit, isRequired }) {
  const titleId = uniqueId();
  const message = element("p", { class: "problem", role: "alert" }, problem);
  const confirm = action && element("button", { class: "button primary" }, action);
  const dismiss = !isRequired && button(null, action ? "Cancel" : "Close", () => dialog.close());
  const onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit();
      dialog.close();
    } catch (error) {
      message.textContent = error.message;
    }
    confirm.disabled = false;
  };
  const dialog = element(
    "dialog",
    { "aria-labelledby": titleId, oncancel: (event) => isRequired && event.preventDefault() },
    element(
      "form",
      { onsubmit },
      element("h2", { id: titleId }, title),
      ...content,
      message,
      element("footer", {}, dismiss, confirm),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.remove())));
}

/** `offer` is a button's `label` and what it should `run`. */
export function toast(text, offer) {
  const toasts = document.getElementById("toasts");
  const accept = () => {
    node.remove();
    offer.run();
  };
  const words = element("span", {}, text);
  const node = element("div", {}, words, offer && button(null, offer.label, accept));
  toasts.append(node);
  if (toasts.children.length > MOST_TOASTS) toasts.firstChild.remove();
  setTimeout(() => node.remove(), TOAST_MS);
}
