"""Large files: what they cost the gateway, and everyone else on it."""

import contextlib
import itertools
import json
import os
import subprocess
import threading
import time

from harness import Timing, resident_mib

ROOM = "max_bytes = 1073741824\nmax_file_bytes = 1073741824\nmax_files = 10000"


def attached(home, name):
    client = home.employee(name)
    return client, client.call("computer_session_start", workspace="new")["workspace_id"]


@contextlib.contextmanager
def watched(bench, home, work):
    """Reports the gateway's peak growth, and another employee's writes, while the block runs."""
    other, workspace = attached(home, "other")
    samples, done, pid = [], threading.Event(), home.gateway.pid
    is_running = threading.Event()

    def write():
        for turn in itertools.count():
            if done.is_set():
                return
            counts, started = is_running.is_set(), time.perf_counter()
            other.call("computer_workspace_write", workspace_id=workspace, path="note.md", content=f"{turn:4096}")
            if counts:
                samples.append((time.perf_counter() - started) * 1000)
            time.sleep(0.005)
            if not is_running.is_set():
                is_running.wait(0.1)

    @contextlib.contextmanager
    def running():
        is_running.set()
        yield
        is_running.clear()

    before = resident_mib(pid)
    with open(f"/proc/{pid}/clear_refs", "w") as peak:
        peak.write("5")
    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield running
    finally:
        done.set()
        writer.join()
    with open(f"/proc/{pid}/status") as status:
        grown = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024 - before
    bench.report(f"The gateway's peak growth during {work}", f"{grown:.1f} MiB", "", "", "≤ 32 MiB", grown <= 32)
    writes = Timing(samples)
    worst = f"slowest: {max(samples):.0f} ms"
    bench.report(f"Another employee's write during {work}", writes, worst, "", "p99 < 100 ms", writes.p99 < 100)


def put(bench):
    home, folder, mib = bench.home(ROOM), bench.folder(), bench.count(512, 16)
    _, workspace = attached(home, "ann")
    token = subprocess.check_output(home.command("agent", "token", "ann"), text=True).strip()
    source, turns = folder / "source", itertools.count()
    with open(source, "wb") as file:
        for _ in range(mib):
            file.write(os.urandom(1 << 20))
    os.sync()

    def ours(running):
        # A content that the workspace has not seen, in place of the last.
        with open(source, "r+b") as file:
            file.write(f"{next(turns):8}".encode())
        url = f"{home.url}/files/{workspace}/large.bin"
        with running():
            command = ["curl", "-sSf", "--noproxy", "*", "-T", source, "-H", f"Authorization: Bearer {token}", url]
            assert json.loads(subprocess.check_output(command))["bytes_used"] == mib << 20

    def floor():
        script = "cp --reflink=never source one && cp --reflink=never source two && sync && sha256sum source"
        subprocess.run(script, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    with watched(bench, home, "that `PUT`") as running:
        timings = bench.interleave(bench.count(5, 2), lambda: ours(running), floor)
        bench.compare(f"`PUT` {mib} MiB over another", timings[0], "`cp` twice, `sync`, `sha256sum`", timings[1], 1.5)


def restore(bench):
    home, files = bench.home(ROOM), bench.count(8534, 100)
    ann, workspace = attached(home, "ann")
    paths = [f"{n // 100}/{n}.txt" for n in range(files)]
    for path in paths:
        content = os.urandom(24 << 10).hex()
        revision = ann.call("computer_workspace_write", workspace_id=workspace, path=path, content=content)["data_revision"]
    for path in paths:
        ann.call("computer_workspace_write", workspace_id=workspace, path=path, content="ruined")
    with watched(bench, home, "that restore") as running, running():
        started = time.perf_counter()
        restored = ann.call("computer_workspace_restore", workspace_id=workspace, revision=revision)
        assert restored["files_changed"] == files
        work = f"Restore {restored['bytes_used'] / (1 << 20):.0f} MiB in {files:,} files"
        bench.report(work, f"{time.perf_counter() - started:.1f} s", "", "", "", None)
