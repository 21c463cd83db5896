"""A real Chromium over its DevTools pipe, enough to sign in to the dashboard and load its pages."""

import json
import subprocess
import time

PATIENCE_SECONDS = 60


class Chromium:
    def __init__(self, profile, *flags):
        start = 'exec chromium-headless-shell "$@" 3<&0 4>&1 </dev/null >/dev/null'
        flags = ["--remote-debugging-pipe", "--no-sandbox", "--disable-gpu", "--no-proxy-server", *flags]
        flags += [f"--user-data-dir={profile}", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(["sh", "-c", start, "sh", *flags], **pipes)
        self.last_id, self.unread, self.session = 0, b"", {}
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)
        self.send("Emulation.setDeviceMetricsOverride", width=1280, height=900, deviceScaleFactor=1, mobile=False)

    def send(self, method, **params):
        """The result; empty if the command failed, as it does while a page is being replaced."""
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                if not (more := self.process.stdout.read1()):
                    raise RuntimeError("Chromium has ended")
                self.unread += more
            answer, self.unread = self.unread.split(b"\0", 1)
            if (answer := json.loads(answer)).get("id") == self.last_id:
                return answer.get("result", {})

    def evaluate(self, script):
        return self.send("Runtime.evaluate", expression=script, returnByValue=True).get("result", {}).get("value")

    def leave(self, script):
        """Runs a script that leads to another page, and returns when that has loaded."""
        self.evaluate(f"window.leaving = true; {script}")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.evaluate("!window.leaving && document.readyState == 'complete' && !!document.querySelector('h1')"):
            if time.monotonic() > deadline:
                raise RuntimeError(f"no page after {script}")
            time.sleep(0.005)

    def open(self, url):
        self.leave(f"location.href = {json.dumps(url)}")

    def sign_in(self, url, name, password):
        self.open(f"{url}/login")
        fields = "".join(f"form.elements.{key}.value = {json.dumps(value)};" for key, value in [("name", name), ("password", password)])
        self.leave(f"{{ const form = document.querySelector('[name=password]').form; {fields} form.requestSubmit() }}")
        while not self.evaluate("!!document.querySelector('nav')"):
            time.sleep(0.05)

    def close(self):
        self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()
