"""Drives one page of headless Chromium, through the DevTools protocol on a pair of pipes."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile

from waiting import wait_for

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--remote-debugging-pipe",
    "--window-size=1280,900",
]
KEY_CODES = {
    "Enter": 13,
    "Tab": 9,
    "Escape": 27,
    "End": 35,
    "ArrowDown": 40,
    "Delete": 46,
    "F2": 113,
}
MODIFIERS = {"Ctrl": 2, "Shift": 8}
SHOWN = "[...document.querySelectorAll({})].filter((node) => node.checkVisibility())"


class Chromium:
    def __init__(self):
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        if not program:
            raise SystemExit("install chromium, or give its path in CHROMIUM")
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        arguments = [*FLAGS, *as_root, f"--user-data-dir={self.profile.name}", "about:blank"]
        # The protocol's pipes are descriptors 3 and 4.
        self.process = subprocess.Popen(
            [
                "sh",
                "-c",
                'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1',
                "sh",
                program,
                *arguments,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.ids = itertools.count()
        self.unread = b""
        self.session = {}
        # Uncaught exceptions, and whatever the page's security policy has blocked.
        self.faults = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Runtime.enable")
        self.call("Log.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        self.profile.cleanup()

    def call(self, method, **params):
        request = {"id": next(self.ids), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != request["id"]:
            details = message.get("params", {})
            if (
                "exceptionDetails" in details
                or details.get("entry", {}).get("source") == "security"
            ):
                self.faults.append(details)
        assert "error" not in message, message
        return message["result"]

    def receive(self):
        while b"\0" not in self.unread:
            data = self.process.stdout.read1()
            assert data, "Chromium has exited"
            self.unread += data
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def evaluate(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="node.textContent"):
        """The value of the expression for each visible `node` that the selector matches."""
        return self.evaluate(f"{SHOWN.format(json.dumps(selector))}.map((node) => {expression})")

    def expect(self, selector, wanted, expression="node.textContent"):
        wait_for(lambda: self.each(selector, expression), wanted, selector)

    def click(self, selector, text=""):
        """With the mouse, on the first match that has the text."""
        box = f"node.textContent.includes({json.dumps(text)}) && node.getBoundingClientRect().toJSON()"
        found = wait_for(lambda: next(filter(None, self.each(selector, box)), None), what=selector)
        place = {"x": found["x"] + found["width"] / 2, "y": found["y"] + found["height"] / 2}
        for event in ("mouseMoved", "mousePressed", "mouseReleased"):
            button = "none" if event == "mouseMoved" else "left"
            self.call("Input.dispatchMouseEvent", type=event, button=button, clickCount=1, **place)

    def fill(self, selector, text):
        self.click(selector)
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def press(self, chord):
        *held, key = chord.split("+")
        event = {
            "key": key,
            "windowsVirtualKeyCode": KEY_CODES.get(key) or ord(key.upper()),
            "modifiers": sum(MODIFIERS[name] for name in held),
        }
        text = "" if held else key if len(key) == 1 else "\r" if key == "Enter" else ""
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)
