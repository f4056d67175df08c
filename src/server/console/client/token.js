// The access token: asked for when the server refuses a request, and kept until the tab closes.

import { field, showDialog } from "../page/dialog.js";
import { element } from "../page/dom.js";
import { forTab } from "../page/storage.js";

let token = forTab.load("token", "");
let asking = null;

export const storedToken = () => token;

/** All the requests that are refused meanwhile wait for the same answer. */
export function askForToken() {
  asking ??= prompt().finally(() => (asking = null));
  return asking;
}

function prompt() {
  const input = element("input", { type: "password", name: "token", required: true });
  return showDialog({
    title: "This server needs a token",
    content: [
      element("p", {}, "It is the one that weir serve was started with."),
      field("Token", input),
    ],
    problem: token && "The server did not accept that token.",
    action: "Connect",
    isRequired: true,
    submit() {
      const typed = input.value.trim();
      if (!/^[ -~]+$/.test(typed)) throw new Error("A token has only ASCII characters.");
      token = typed;
      forTab.store("token", token);
    },
  });
}
