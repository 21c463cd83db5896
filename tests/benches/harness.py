"""What the benchmarks share: scratch homes, a plain MCP client, interleaved timing and the table of results.

Contenders are always timed in one run, in turns, by the same client, so that only their ratio needs trusting.
"""

import contextlib
import itertools
import json
import os
import pathlib
import subprocess
import tempfile
import time

WORKSPACE_EMPLOYEE = "[capabilities]\ncomputer_use = true\n[capabilities.computer_use_config]\nworkspace = true\n"


class Timing:
    """The durations of one contender, in milliseconds."""

    def __init__(self, samples):
        ordered = sorted(samples)
        self.median = ordered[len(ordered) // 2]
        self.p99 = ordered[int(len(ordered) * 0.99)]

    def __str__(self):
        scale, unit = (1000, "µs") if self.median < 0.1 else (1, "ms")
        median, p99 = (float(f"{value * scale:.3g}") for value in (self.median, self.p99))
        return f"{median:,g} / {p99:,g} {unit}"


class Client:
    """MCP over a child's stdio, one line at a time."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self.last_id = 0
        me = {"name": "bench", "version": "1"}
        self.send("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": me})
        self.receive()
        self.write({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def write(self, message):
        self.process.stdin.write(json.dumps(message, ensure_ascii=False).encode() + b"\n")
        self.process.stdin.flush()

    def send(self, method, params):
        self.last_id += 1
        self.write({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})

    def receive(self):
        """The next result. An error ends the run: a refusal is fast, and must never be timed as work."""
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            pass
        if "error" in message or message["result"].get("isError"):
            raise RuntimeError(f"refused: {message}")
        return message["result"]

    def text(self, tool, **arguments):
        self.send("tools/call", {"name": tool, "arguments": arguments})
        return self.receive()["content"][0]["text"]

    def call(self, tool, **arguments):
        return json.loads(self.text(tool, **arguments))

    def ping(self):
        self.send("ping", {})
        self.receive()

    def close(self):
        self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()


class Home:
    """A scratch home with a gateway on it."""

    def __init__(self, bench, config):
        self.bench, self.path = bench, bench.folder()
        self.write("config.toml", config)
        self.start()
        bench.later(self.stop)

    def start(self):
        command, quiet = self.command("gateway", "--listen", "127.0.0.1:0"), {**os.environ, "CEDARCHEST_LOG": "error"}
        self.gateway = subprocess.Popen(command, stdout=subprocess.PIPE, env=quiet)
        self.url = self.gateway.stdout.readline().decode().split()[-1]

    def stop(self):
        self.gateway.terminate()
        self.gateway.wait()

    def last_rows(self, log):
        with open(self.path / log, "rb") as rows:
            rows.seek(max(0, rows.seek(0, os.SEEK_END) - 16_384))
            return rows.read().decode(errors="replace").splitlines()

    def connect(self, name):
        """A client that the caller closes."""
        return Client(self.command("mcp", "--agent", name))

    def write(self, name, text):
        (self.path / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def command(self, *arguments):
        return [self.bench.binary, "--home", self.path, *arguments]

    def employee(self, name, toml=WORKSPACE_EMPLOYEE, **options):
        """Adds an employee and connects it through the stdio bridge."""
        self.write(f"agents/{name}/agent.toml", toml)
        return self.bench.client(self.command("mcp", "--agent", name), **options)


class Bench:
    """One row's scratch space. Whatever it starts or makes is gone when the row is done."""

    def __init__(self, options):
        self.options, self.binary = options, options.binary
        self.cleanup = contextlib.ExitStack()
        self.later = self.cleanup.callback

    def count(self, full, quick):
        return quick if self.options.quick else full

    def folder(self):
        return pathlib.Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(dir=self.options.scratch)))

    def home(self, workspaces="", computer_use='runtime = "none"'):
        return Home(self, f"[computer_use]\n{computer_use}\n[computer_use.workspaces]\nenabled = true\n{workspaces}\n")

    def client(self, command, **options):
        client = Client(command, **options)
        self.later(client.close)
        return client

    def interleave(self, rounds, *contenders, before=lambda: None):
        """Times each function `rounds` times after a warm-up, rotating who goes first. `before` is not timed."""
        samples = [[] for _ in contenders]
        for turn in range(-max(1, rounds // 10), rounds):
            for offset in range(len(contenders)):
                which = (turn + offset) % len(contenders)
                before()
                started = time.perf_counter()
                contenders[which]()
                if turn >= 0:
                    samples[which].append((time.perf_counter() - started) * 1000)
        return [Timing(durations) for durations in samples]

    def compare(self, work, ours, peer_name, peer, at_most=None):
        """Reports two timings and the ratio of their medians against its target, if it has one."""
        ratio = ours.median / peer.median
        target, met = ("", None) if at_most is None else (f"≤ {at_most}×", ratio <= at_most)
        self.report(work, ours, f"{peer_name}: {peer}", f"{ratio:.2f}×", target, met)

    def report(self, work, ours, against, result, target, met):
        row = [work, str(ours), against, result, target, {True: "yes", False: "no", None: ""}[met]]
        print("| " + " | ".join(row) + " |", flush=True)


def in_turn(cases, work):
    """A contender that gives `work` the next of `cases` at each call."""
    turns = itertools.cycle(cases)
    return lambda: work(*next(turns))


def resident_mib(pid):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def durable_write(path, content):
    """The least that makes a write survive a crash: temporary file, sync, rename, sync of the folder."""
    folder = path.parent
    file = os.open(folder / "draft", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    os.write(file, content)
    os.fsync(file)
    os.close(file)
    os.rename(folder / "draft", path)
    directory = os.open(folder, os.O_RDONLY)
    os.fsync(directory)
    os.close(directory)
