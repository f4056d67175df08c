// Builds elements. A string given as a child is always a text node: nothing here parses markup.

import { ICONS } from "./icons.js";

const SVG = "http://www.w3.org/2000/svg";

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value || value === 0) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

/** An attribute named `on...` is a listener. Attributes and children that are false are left out. */
export function element(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return build(document.createElementNS(SVG, tag), attributes, children);
}

export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" };
  return shape("svg", attributes, shape("path", { d: ICONS[name] }));
}

export function button(iconName, label, onclick, attributes = {}) {
  const all = { type: "button", class: "button", onclick, ...attributes };
  return element("button", all, iconName && icon(iconName), label);
}

export function iconButton(iconName, title, onclick, attributes = {}) {
  const all = { class: `tool for-${iconName}`, title, "aria-label": title, ...attributes };
  return button(iconName, "", onclick, all);
}

/** What stands where there is nothing to show. */
export function placeholder(iconName, title, text) {
  const words = [element("strong", {}, title), element("p", {}, text)];
  return element("div", { class: "placeholder" }, icon(iconName), ...words);
}

/** Leaves children that are already in place alone, so they keep their focus and selection. */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** A screen reader announces a status each time that it is set, even to the same text. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

let ids = 0;
export const uniqueId = () => `id${ids++}`;

export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
