// Light or dark: the system's choice, until the user makes one.

import { iconButton } from "./dom.js";
import { forGood } from "./storage.js";

export function themeButton() {
  const { style } = document.documentElement;
  style.colorScheme = forGood.load("theme", "");
  return iconButton("theme", "Light or dark", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const chosen = (style.colorScheme || system) === "dark" ? "light" : "dark";
    style.colorScheme = chosen === system ? "" : chosen;
    forGood.store("theme", style.colorScheme);
  });
}
