"""Headless Chromium for testing pages, driven over its DevTools pipe. It can reach only loopback.

with Browser() as browser:  # skips the test where there is no Chromium
    browser.open(path)
    browser.click("#next")
    assert browser.run("document.title") == "Lisbon trip"
    assert browser.fetched == [] and browser.problems == []
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # containers cannot give it one, and it opens only pages that the test wrote
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# Chromium reads commands from descriptor 3 and answers on 4.
PIPED = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class Browser:
    """`fetched` is every address that the open page asked for, but itself and data: ones.

    `problems` is its uncaught errors, its dialogs, and what its content security policy blocked. `frames`
    is what came in binary over its WebSockets, in base 64.
    """

    def __enter__(self):
        program = next(filter(None, map(shutil.which, PROGRAMS)), None)
        if not program or os.name != "posix":
            pytest.skip("Chromium is not installed")
        self.fetched, self.problems, self.frames = [], [], []
        self._url, self._loaded, self._session, self._calls, self._unread = "", False, {}, 0, b""
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            ["sh", "-c", PIPED, "sh", program, *FLAGS, f"--user-data-dir={self._profile.name}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        try:
            target = self.call("Target.createTarget", url="about:blank")
            self._session = self.call("Target.attachToTarget", **target, flatten=True)
            for domain in ("Page", "Network", "Runtime", "Log"):
                self.call(f"{domain}.enable")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with self._process, suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._profile.cleanup()

    def open(self, path, fragment="", *, width=1280, height=800, dark=False, scripts=True):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self._url = path if str(path).startswith("http://") else Path(path).resolve().as_uri()
        for url in ("about:blank", self._url + fragment):  # a change of fragment alone would load nothing
            self.fetched, self.problems, self._loaded = [], [], False
            self.call("Page.navigate", url=url)
            while not self._loaded:
                self._receive()

    def run(self, script):
        """The value of a JavaScript expression in the page."""
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["result"].get("description")
        return answer["result"].get("value")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def click(self, selector):
        self.run(f"document.querySelector({json.dumps(selector)}).click()")

    def press(self, key, **more):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, **more)

    def call(self, method, **params):
        """Any command of the DevTools protocol."""
        self._calls += 1
        id = self._calls
        command = {"id": id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (answer := self._receive()).get("id") != id:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            data = self._process.stdout.read(1 << 20)
            assert data, "Chromium has ended"
            self._unread += data
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        match message.get("method"), message.get("params"):
            case "Page.loadEventFired", _:
                self._loaded = True
            case "Network.requestWillBeSent", {"request": {"url": url}}:
                self.fetched += [url] if url != self._url and not url.startswith("data:") else []
            case "Network.webSocketFrameReceived", {"response": {"opcode": 2, "payloadData": data}}:
                self.frames.append(data)
            case "Runtime.exceptionThrown", {"exceptionDetails": details}:
                self.problems.append(details.get("exception", {}).get("description", details["text"]))
            case "Log.entryAdded", {"entry": {"level": "error", "text": text}}:
                self.problems.append(text)
            case "Page.javascriptDialogOpening", {"message": text}:
                self.problems.append(f"dialog: {text}")
                dismiss = {"id": 0, "method": "Page.handleJavaScriptDialog", "params": {"accept": False}}
                self._process.stdin.write(json.dumps(dismiss | self._session).encode() + b"\0")
        return message
