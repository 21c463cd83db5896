"""Many agents at once, and what the gateway and a bridge cost in memory and start-up time."""

import itertools
import json
import os
import random
import selectors
import time

from harness import Client, Timing, resident_mib
from workspaces import Workspace

WRITE_EVERY = 10


def drive(workspaces, seconds):
    """Keeps one call of each agent in flight, a tenth of them writes. Returns calls a second and their timing."""
    selector, calls, durations = selectors.DefaultSelector(), itertools.count(), []

    def begin(workspace):
        arguments, verb = {"workspace_id": workspace.id, "path": "note-0.md"}, "read"
        if next(calls) % WRITE_EVERY == 0:
            arguments["content"], verb = workspace.fresh_note(), "write"
        workspace.began = time.perf_counter()
        workspace.client.send("tools/call", {"name": f"computer_workspace_{verb}", "arguments": arguments})

    started = time.perf_counter()
    for workspace in workspaces:
        selector.register(workspace.client.process.stdout, selectors.EVENT_READ, workspace)
        begin(workspace)
    while selector.get_map():
        for key, _ in selector.select():
            key.data.client.receive()
            durations.append((time.perf_counter() - key.data.began) * 1000)
            if time.perf_counter() - started < seconds:
                begin(key.data)
            else:
                selector.unregister(key.fileobj)
    return len(durations) / (time.perf_counter() - started), Timing(durations)


def agents(bench):
    count, seconds = bench.count(64, 4), bench.count(60, 0.5)
    home = bench.home(computer_use=f'runtime = "none"\nmax_sessions = {count}')
    workspaces = [Workspace(home, f"agent-{number}") for number in range(count)]
    for workspace in workspaces:
        workspace.write()
    before, _ = drive(workspaces[:1], seconds / 20)
    together, timing = drive(workspaces, seconds)
    after, _ = drive(workspaces[:1], seconds / 20)
    alone = (before + after) / 2
    ours, ratio = f"{together:,.0f} calls/s, no error; {timing}", together / alone
    work = f"{count} agents at once for {seconds} s"
    bench.report(work, ours, f"one agent: {alone:,.0f} calls/s", f"{ratio:.2f}×", "≥ 1.0×", ratio >= 1)


def red(bench):
    """From writing the file until the last session's end is in the log. The gateway polls, so each turn waits a random while."""
    count, durations, pick = bench.count(300, 3), [], random.Random(1)
    home = bench.home()
    workspaces = [Workspace(home, f"agent-{number}") for number in range(count)]
    with open(home.path / "security_audit.jsonl", "rb") as log:
        for _ in range(bench.count(10, 1)):
            time.sleep(bench.count(1, 0) + pick.random())
            log.seek(0, os.SEEK_END)
            started, rows = time.perf_counter(), b""
            home.write("threat_level", "RED")
            while rows.count(b'"event_type":"computer_session_ended"') < count:
                if time.perf_counter() - started > 60:
                    raise RuntimeError("some sessions go on")
                time.sleep(0.01)
                rows += log.read()
            durations.append((time.perf_counter() - started) * 1000)
            home.write("threat_level", "GREEN")
            for workspace in workspaces:
                workspace.client.call("computer_session_start", workspace=workspace.id)
    ended = f"{Timing(durations).median:.0f} ms; slowest {max(durations):.0f} ms"
    bench.report(f"RED ends {count} sessions", ended, "", "", "each < 1 s", max(durations) < 1000)


def read_many(workspace, calls, window=50):
    """Reads without waiting for each answer, so that a million calls take only minutes."""
    params = {"name": "computer_workspace_read", "arguments": {"workspace_id": workspace.id, "path": "small.md"}}
    batch = "".join(
        json.dumps({"jsonrpc": "2.0", "id": f"many-{id}", "method": "tools/call", "params": params}) + "\n"
        for id in range(window)
    ).encode()
    process = workspace.client.process
    for _ in range(calls // window):
        os.write(process.stdin.fileno(), batch)
        for _ in range(window):
            if b'"isError":false' not in (line := process.stdout.readline()):
                raise RuntimeError(f"refused: {line}")


def memory(bench):
    # By default one employee is slowed after some 100,000 calls in a row.
    home, calls = bench.home(f"[audit]\nmax_bytes = {1 << 40}"), bench.count(bench.options.calls, 500)
    workspace = Workspace(home)
    workspace.tool("write", path="small.md", content="a short note\n")
    idle = resident_mib(home.gateway.pid)
    bench.report("Gateway memory, idle", f"{idle:.1f} MiB", "", "", "≤ 40 MiB", idle <= 40)
    read_many(workspace, calls // 10)
    warm = resident_mib(home.gateway.pid)
    read_many(workspace, calls - calls // 10)
    end = resident_mib(home.gateway.pid)
    against, growth = f"after {calls // 10:,}: {warm:.1f} MiB", end / warm
    bench.report(f"Gateway memory after {calls:,} calls", f"{end:.1f} MiB", against, f"{growth:.2f}×", "flat", growth <= 1.05)
    used = resident_mib(workspace.client.process.pid)
    bench.report("Bridge memory after the same calls", f"{used:.1f} MiB", "", "", "≤ 10 MiB", used <= 10)


def bridge(bench):
    home = bench.home()
    home.employee("ann")
    durations = []
    for _ in range(bench.count(200, 3)):
        started = time.perf_counter()
        client = Client(home.command("mcp", "--agent", "ann"))
        durations.append((time.perf_counter() - started) * 1000)
        client.close()
    ready = Timing(durations)
    bench.report("Bridge, from spawn to its answer to `initialize`", ready, "", "", "≤ 20 ms", ready.median <= 20)
