"""From asking for a session to its first screenshot, against a bare `docker run` that does the same; and the
memory of a session that shows a page."""

import http.server
import itertools
import json
import subprocess
import threading
import time

from harness import WORKSPACE_EMPLOYEE, Timing

IMAGE = "cedarchest-browser:latest"
WIDTH, HEIGHT = 1280, 800
# No network, limits, mount or proxy to set up: the least that Docker and this Chromium need for a picture.
BARE = ["docker", "run", "--rm", "--interactive", "--network=none", "--log-driver=none", IMAGE, "sh", "-c",
        "exec /usr/lib/chromium/chromium-headless-shell --no-sandbox --disable-gpu --remote-debugging-pipe "
        f"--window-size={WIDTH},{HEIGHT} about:blank 3<&0 4>&1"]


def bare():
    started = time.perf_counter()
    with subprocess.Popen(BARE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        def send(method, params, **more):
            run.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **more}).encode() + b"\0")
            run.stdin.flush()

        def messages():
            rest = b""
            while chunk := run.stdout.read1():
                *whole, rest = (rest + chunk).split(b"\0")
                yield from map(json.loads, whole)

        received = messages()
        send("Target.setAutoAttach", {"autoAttach": True, "waitForDebuggerOnStart": False, "flatten": True})
        tab = next(m["params"]["sessionId"] for m in received if m.get("method") == "Target.attachedToTarget")
        # Chromium refuses until its first page is there.
        while True:
            send("Page.captureScreenshot", {}, sessionId=tab)
            if "result" in next(m for m in received if m.get("sessionId") == tab and "id" in m):
                break
        took = time.perf_counter() - started
        run.communicate()
    return took * 1000


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(("<p>Notes 筆記 😀 <a href=/>link</a> <input>" * 200).encode())

    def log_message(self, *_):
        pass


def container_mib(session):
    """Proportional set size: unlike the cgroup's figure, it counts Chromium's own code whoever cached it."""
    container = subprocess.check_output(["docker", "ps", "-q", "--filter", f"label=cedarchest.session={session}"])
    rollups = "cat /proc/[0-9]*/smaps_rollup 2>/dev/null; true"
    lines = subprocess.check_output(["docker", "exec", "-u", "sandbox", container.strip(), "sh", "-c", rollups]).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(b"Pss:")) / 1024


def measure(bench):
    site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    bench.later(site.shutdown)
    endpoint = f"127.0.0.1:{site.server_port}"
    home = bench.home(computer_use='runtime = "docker"')
    ann = home.employee("ann", f'{WORKSPACE_EMPLOYEE}allowed_domains = ["{endpoint}"]\n')

    session = ann.call("computer_session_start", workspace="new", width=WIDTH, height=HEIGHT)
    ann.call("computer_navigate", url=f"http://{endpoint}/")
    ann.call("computer_page")
    ann.call("computer_screenshot")
    mib = container_mib(session["session_id"])
    ann.call("computer_session_stop")

    def ours():
        started = time.perf_counter()
        ann.call("computer_session_start", workspace=session["workspace_id"], width=WIDTH, height=HEIGHT)
        ann.call("computer_screenshot")
        took = time.perf_counter() - started
        ann.call("computer_session_stop")
        return took * 1000

    # Not `bench.interleave`, which would time the tearing down too.
    samples = {ours: [], bare: []}
    for contender in itertools.islice(itertools.cycle([ours, bare, bare, ours]), bench.count(24, 2)):
        samples[contender].append(contender())
    work = "Start a session with a workspace and take a screenshot"
    bench.compare(work, Timing(samples[ours]), "bare `docker run`", Timing(samples[bare]), 1.3)
    bench.report("Memory of a session showing a page", f"{mib:.0f} MiB", "", "", "≤ 300 MiB", 0 < mib <= 300)
