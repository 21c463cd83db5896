"""A site with many employees, long logs and many policy files: the dashboard's pages, a replay and a read."""

import datetime
import hashlib
import http.server
import json
import os
import random
import subprocess
import sys
import threading
import time

from chromium import Chromium
from harness import Timing
from workspaces import Workspace

PASSWORD, TEAMS, CLOSED_FILES, DAYS = "a long enough password", 10, 8, 7
REPORTS_NEED_A_PERSON = """@id("reports") forbid (principal, action == Action::"write", resource)
when { context.path like "reports/*" && !context.approved };"""
LOGS = ["decisions", "security_audit"]


def name_of(number):
    return f"agent-{number:03}"


def team_of(number):
    return f"team-{number % TEAMS}"


def staffed_home(bench, employees):
    """The first employee does some of everything. Returns the home and that one's workspace."""
    home, root = bench.home("[permission]\napproval_seconds = 86400"), bench.folder()
    site = http.server.HTTPServer(("127.0.0.1", 0), type("Quiet", (http.server.BaseHTTPRequestHandler,), {"log_message": lambda *_: None}))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    bench.later(site.shutdown)
    granted = f'shell = true\nshell_config = {{ roots = ["{root}"], allowed_domains = ["127.0.0.1:{site.server_port}"] }}'
    for team in range(TEAMS):
        home.write(f"teams/{team_of(team)}.toml", f"[capabilities]\ncomputer_use = true\ncomputer_use_config.workspace = true\n{granted}\n")
    home.write("policies/reports.cedar", REPORTS_NEED_A_PERSON)
    for number in range(employees):
        home.write(f"agents/{name_of(number)}/agent.toml", f'[capabilities]\nteams = ["{team_of(number)}"]\n')
    subprocess.run(home.command("user", "add", "ada", "--password-stdin"), input=PASSWORD.encode(), check=True, capture_output=True)
    first = bench.client(home.command("mcp", "--agent", name_of(0)))
    workspace = first.call("computer_session_start", workspace="new")["workspace_id"]
    for turn in range(10):
        first.call("computer_workspace_write", workspace_id=workspace, path=f"note-{turn}.md", content="a note")
        for _ in range(3):
            first.call("computer_workspace_read", workspace_id=workspace, path=f"note-{turn}.md")
        first.call("bash", command=f"curl -s http://127.0.0.1:{site.server_port}/ > page-{turn}.html")
    first.call("bash", command="curl -s http://unlisted.test/")
    return home, workspace


def fill_logs(bench, home, employees):
    """Rewrites both logs as a week of that one employee's real rows, dealt out at random among all of them."""
    home.stop()
    file_bytes, pick, counts = bench.count(32 << 20, 64 << 10), random.Random(1), {}
    for log in LOGS:
        real = [json.loads(line) for line in (home.path / f"{log}.jsonl").read_text().splitlines()]
        real = [{key: value for key, value in row.items() if key not in ("v", "seq", "id", "timestamp", "prev", "hash")} for row in real]
        bodies = [json.dumps(row, separators=(",", ":"))[1:-1] for row in real if row["actor"] == name_of(0)]
        now, seq, previous = time.time(), 0, "0" * 64
        for file in range(CLOSED_FILES + 1):
            # The live file is left some room, so that it is not closed during the run.
            size, limit = 0, file_bytes * (1 if file < CLOSED_FILES else 0.9)
            with open(home.path / (f"{log}.{file + 1:06}.jsonl" if file < CLOSED_FILES else f"{log}.jsonl"), "w") as rows:
                while size < limit:
                    seq, who = seq + 1, pick.randrange(employees)
                    at = now - DAYS * 86400 * (1 - (file + size / limit) / (CLOSED_FILES + 1))
                    at = datetime.datetime.fromtimestamp(at, datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
                    body = bodies[seq % len(bodies)].replace(name_of(0), name_of(who)).replace(team_of(0), team_of(who))
                    row = f'{{"v":1,"seq":{seq},"id":"{seq}-000000","timestamp":"{at}",{body},"prev":"{previous}"'
                    previous = hashlib.sha256(row.encode()).hexdigest()
                    size += rows.write(f'{row},"hash":"{previous}"}}\n')
        counts[log] = seq
    subprocess.run(home.command("audit", "verify"), check=True, capture_output=True)
    # A gateway compresses a file and sums it up when it closes it. Here it has that to catch up on.
    home.start()
    deadline = time.monotonic() + 300
    while len(list(home.path.glob("log_digests/[!.]*"))) < len(LOGS) * CLOSED_FILES or list(home.path.glob("*.0*.jsonl")):
        assert time.monotonic() < deadline, "the closed files were not summed up"
        time.sleep(0.2)
    home.stop()
    home.start()
    return counts


def put_to_work(home, employees):
    """Gives each of the others a workspace, a session and a waiting card."""
    for number in range(1, employees):
        client = home.connect(name_of(number))
        workspace = client.call("computer_session_start", workspace="new")["workspace_id"]
        report = {"workspace_id": workspace, "path": "reports/q1.md", "content": "figures"}
        client.send("tools/call", {"name": "computer_workspace_write", "arguments": report})
        while f'"agent_id":"{name_of(number)}"' not in "".join(row for row in home.last_rows("security_audit.jsonl") if "approval_requested" in row):
            time.sleep(0.005)
        client.process.terminate()
        client.close()


def pages(bench):
    employees = bench.count(300, 4)
    home, workspace = staffed_home(bench, employees)
    counts = fill_logs(bench, home, employees)
    put_to_work(home, employees)
    browser = Chromium(bench.folder())
    bench.later(browser.close)
    started = time.perf_counter()
    browser.sign_in(home.url, "ada", PASSWORD)
    first = time.perf_counter() - started
    cards, sessions = browser.evaluate("[...document.querySelectorAll('.tile b')].slice(0, 2).map(it => +it.innerText)")
    assert min(cards, sessions) >= employees - 1, (cards, sessions)
    size = f"{employees} employees, {counts['decisions']:,} decisions and {counts['security_audit']:,} events"
    bench.report(f"Sign in and load the overview after a start, with {size}", f"{first * 1000:,.0f} ms", "", "", "", None)
    who, hours_ago = name_of(1), lambda hours: f"since={hours + 1}h&until={hours}h"
    groups = {
        "Overview": ["/", "/?span=week"],
        "Inbox": ["/inbox"],
        "Workspaces, and one of them": ["/workspaces", f"/workspaces/{workspace}", f"/workspaces/{workspace}/history"],
        "Sessions, checkpoints, policies and settings": ["/sessions", "/checkpoints", "/policies", "/settings"],
        "Employees, and one's settings": ["/employees", "/employees?order=active", f"/employees/{who}/settings"],
        "A timeline: no range, an hour five days ago, the week": [f"/employees/{who}?{query}" for query in ["", hours_ago(120), "since=7d", "since=7d&kind=refusal"]],
        "Activity: both logs, an hour five days ago, one employee's week, no match": [
            f"/activity?{query}" for query in ["", "log=security", hours_ago(120), f"who={who}&since=7d", "who=nobody&since=7d"]
        ],
    }
    for work, paths in groups.items():
        loads = []
        for path in paths * bench.count(5, 1):
            started = time.perf_counter()
            browser.open(home.url + path)
            loads.append(((time.perf_counter() - started) * 1000, path))
            assert browser.evaluate("performance.getEntriesByType('resource').every(it => it.responseStatus < 400)"), path
            assert not (trouble := browser.evaluate("document.querySelector('main > .notice.bad')?.innerText")), trouble
        slowest, path = max(loads)
        ours = f"{Timing(duration for duration, _ in loads).median:,.0f} ms; slowest {slowest:,.0f} ms"
        bench.report(f"Page in Chromium: {work}", ours, "", "", "each < 1 s", slowest < 1000)
        if slowest >= 1000:
            print(f"The slowest was {path}.", file=sys.stderr)


def replay(bench):
    employees = bench.count(300, 4)
    home, _ = staffed_home(bench, employees)
    rows = fill_logs(bench, home, employees)["decisions"]
    candidate = bench.folder() / "notes.cedar"
    candidate.write_text(f'@id("no-notes") forbid (principal in Team::"{team_of(1)}", action == Action::"write", resource);')

    def seconds_on(cores):
        started = time.perf_counter()
        command = home.command("policy", "replay", candidate, "--json")
        report = json.loads(subprocess.run(command, capture_output=True, preexec_fn=lambda: os.sched_setaffinity(0, cores)).stdout)
        assert report["replayed"] >= rows and report["changed"], report
        return time.perf_counter() - started

    cores = os.sched_getaffinity(0)
    all_cores, one = seconds_on(cores), seconds_on({min(cores)})
    work = f"`policy replay` of {rows:,} decisions on {len(cores)} cores"
    bench.report(work, f"{all_cores:.1f} s", f"on one: {one:.1f} s", f"{all_cores / one:.2f}×", "", None)


def policy_files(bench):
    files, homes = bench.count(1000, 20), [bench.home(), bench.home()]
    for number in range(files):
        rule = f'forbid (principal == Employee::"other-{number}", action == Action::"read", resource);'
        homes[1].write(f"policies/rule-{number}.cedar", f'@id("rule-{number}") {rule}')
    plain, crowded = workspaces = [Workspace(home) for home in homes]
    for workspace in workspaces:
        workspace.write()
    time.sleep(bench.count(3, 0))
    without, with_them = bench.interleave(bench.count(5000, 20), plain.read, crowded.read)
    bench.compare(f"Read with {files:,} policy files about others", with_them, "with none", without, 1.3)
