"""Headless Chromium, driven through the DevTools protocol on a pair of pipes.

Keys and clicks are the browser's own, so they move the focus and scroll as a user's would.
"""

import json
import os
import select
import subprocess

ANSWER_LIMIT_S = 120
KEY_CODES = {
    "Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "Home": 36,
    "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
}  # fmt: skip


class Browser:
    def __init__(self, folder):
        # Chromium reads commands from descriptor 3 and answers on 4.
        shell = 'exec chromium-headless-shell "$@" 3<&0 4>&1 </dev/null >/dev/null'
        # Its sandbox does not start for root, which CI is.
        flags = ["--no-sandbox", "--remote-debugging-pipe", f"--user-data-dir={folder}"]
        self.process = subprocess.Popen(
            ["sh", "-c", shell, "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.unread, self.session = b"", {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        self.send("Page.enable")
        self.send("Runtime.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # It ends when its commands do.
        self.process.communicate(timeout=ANSWER_LIMIT_S)

    def receive(self):
        while b"\0" not in self.unread:
            is_ready = select.select([self.process.stdout], [], [], ANSWER_LIMIT_S)[0]
            more = is_ready and os.read(self.process.stdout.fileno(), 1 << 20)
            if not more:
                raise AssertionError("the browser does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        return json.loads(text)

    def send(self, method, until=None, **params):
        """Waits for the answer, and for the event `until`. Any error in the page fails the test."""
        command = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        answer, errors = None, []
        while answer is None or until:
            message = self.receive()
            if "id" in message:
                answer = message
            elif message["method"] == "Runtime.exceptionThrown":
                errors.append(message["params"])
            elif message["method"] == until:
                until = None
        if errors or "error" in answer or "exceptionDetails" in answer["result"]:
            raise AssertionError(errors or answer)
        return answer["result"]

    def resize(self, width, height):
        window = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **window)
        self.ask("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, path):
        self.send("Page.navigate", until="Page.loadEventFired", url=path.as_uri())

    def ask(self, script):
        done = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        return done["result"].get("value")

    def press(self, *keys):
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            text = {"Enter": "\r", " ": " "}.get(key, "")
            self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)

    def click(self, element):
        """Scrolls to what the script `element` gives, and clicks whatever is on top there."""
        x, y = self.ask(f"""(() => {{
            const it = {element};
            it.scrollIntoView({{ block: "nearest" }});
            const box = it.getClientRects()[0];
            return [box.x + Math.min(box.width / 2, 30), box.y + box.height / 2];
        }})()""")
        for kind in ("mouseMoved", "mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
