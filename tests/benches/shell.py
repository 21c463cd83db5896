"""The shell, MCP round trip included: starting a command, reading a file, a download, and a build."""

import itertools
import os
import pathlib
import shutil
import socket
import subprocess
import sys
import threading
import time

from workspaces import PEER, prose

CODEX = "openai-codex-cli-bin==0.169.0"


def codex():
    if found := shutil.which("codex"):
        return found
    environment = pathlib.Path(__file__).resolve().parents[2] / "target" / "codex"
    pattern = "lib/*/site-packages/codex_cli_bin/bin/codex"
    if not any(environment.glob(pattern)):
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", CODEX], check=True)
    return next(environment.glob(pattern))


def employee(bench, more: str = ""):
    root = bench.folder()
    toml = f'[capabilities]\nshell = true\n[capabilities.shell_config]\nroots = ["{root}"]\n{more}\n'
    return root, bench.home().employee("ann", toml)


def run(client, command: str) -> None:
    if (result := client.call("bash", command=command, timeout_ms=600_000))["exit_code"] != 0:
        raise RuntimeError(f"failed: {result}")


def measure(bench):
    root, client = employee(bench)

    def ours():
        result = client.call("bash", command="true")
        if (result["exit_code"], result["sandbox"]["runner"]) != (0, "bubblewrap"):
            raise RuntimeError(f"not run under bubblewrap: {result}")

    def peer(*command, **variables):
        command, variables = [*command, "bash", "--norc", "-c", "true"], {**os.environ, **variables}
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return lambda: subprocess.run(command, cwd=root, env=variables, check=True, **quiet)

    usual = "--ro-bind / / --dev /dev --proc /proc --unshare-user --unshare-pid --die-with-parent".split()
    contenders = [ours, peer(shutil.which("bwrap"), *usual, "--bind", root, root)]
    # A quick run only checks the benchmark, which is not worth the download.
    if not bench.options.quick:
        mode = 'sandbox_mode="workspace-write"'
        contenders.append(peer(codex(), "sandbox", "-c", mode, "--", CODEX_HOME=str(bench.folder())))
    timing, *peers = bench.interleave(bench.count(150, 3), *contenders)
    for (name, at_most), other in zip([("bare bwrap", 0.6), ("codex sandbox", 0.2)], peers):
        bench.compare("`bash` call of `true`", timing, name, other, at_most)


def read(bench) -> None:
    """A request that repeats the last is not evaluated again, so one file and several in turn are timed apart."""
    root, client = employee(bench)
    names = [f"note-{number}.md" for number in range(3)]
    for name in names:
        (root / name).write_text(prose(4096))
    peer = None if bench.options.quick else bench.client([bench.options.peer(), root], stderr=subprocess.DEVNULL)
    for work, files in [("the same file", names[:1]), ("another file each time", names)]:
        our_files, their_files = itertools.cycle(files), itertools.cycle(files)
        contenders = [lambda: client.text("read", file_path=next(our_files))]
        contenders += [lambda: peer.text("read_text_file", path=str(root / next(their_files)))] if peer else []
        ours, *others = bench.interleave(bench.count(3000, 3), *contenders)
        for other in others:
            bench.compare(f"The shell's `read` of 4 KiB, {work}", ours, PEER, other, 2.0)


def download(bench) -> None:
    """The same `curl` fetches from the same server: inside through the gateway, and outside through `socat`."""
    size, chunk = bench.count(1 << 30, 1 << 20), bytes(1 << 20)
    server = bench.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))

    def serve() -> None:
        while True:
            with server.accept()[0] as connection:
                if connection.recv(4096):
                    connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % size)
                    for _ in range(size // len(chunk)):
                        connection.sendall(chunk)

    threading.Thread(target=serve, daemon=True).start()
    port = server.getsockname()[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        relayed = free.getsockname()[1]
    relay = subprocess.Popen(["socat", f"TCP-LISTEN:{relayed},bind=127.0.0.1,fork,reuseaddr", f"TCP:127.0.0.1:{port}"])
    bench.later(relay.wait)
    bench.later(relay.terminate)
    time.sleep(0.5)
    _, client = employee(bench, f'allowed_domains = ["127.0.0.1:{port}"]')
    fetch = "curl -sSf -o /dev/null http://127.0.0.1:{}/".format
    ours, theirs = bench.interleave(
        bench.count(7, 1), lambda: run(client, fetch(port)), lambda: subprocess.run(fetch(relayed).split(), check=True)
    )
    ratio = theirs.median / ours.median
    bench.report("A command downloads 1 GiB", ours, f"a socat relay: {theirs}", f"{ratio:.2f}× the throughput", "≥ 0.8×", ratio >= 0.8)


def build(bench) -> None:
    """What the broker costs, in a real build and in nothing but creations. The peer is the same line, unconfined."""
    root, client = employee(bench)
    units = [f"unit{number}" for number in range(bench.count(120, 2))]
    for unit in units:
        (root / f"{unit}.c").write_text(f'#include <stdio.h>\nint {unit}(int n) {{ return printf("%d", n * n); }}\n')
    (root / "main.c").write_text("int main(void) { return 0; }\n")
    (root / "Makefile").write_text(f"CFLAGS = -O2 -MMD\nmain: main.o {' '.join(unit + '.o' for unit in units)}\n")
    creations = f"python3 -Sc '[open(f\"many/{{n}}\", \"w\").close() for n in range({bench.count(3000, 3)})]'"
    for work, command, at_most in [
        (f"`make -j2` of {len(units) + 1} small C files", "rm -f *.o *.d main && make -sj2", 1.15),
        ("Creating and removing 3,000 empty files", f"mkdir many && /usr/bin/{creations} && rm -r many", None),
    ]:
        outside = lambda: subprocess.run(["bash", "--norc", "-c", command], cwd=root, check=True)
        ours, theirs = bench.interleave(bench.count(9, 1), lambda: run(client, command), outside)
        if at_most:
            bench.compare(work, ours, "unconfined", theirs, at_most)
        else:
            bench.compare(work, ours, "unconfined", theirs)


def checkpoint(bench) -> None:
    """What a checkpoint costs is the difference between two employees in one root, of whom one has them off."""
    costs = []
    for files in [bench.count(10_000, 50), bench.count(100_000, 500)]:
        root, home = bench.folder(), bench.home()
        for number in range(files):
            folder = root / f"part{number // 1000}" / f"module{number // 20}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"file{number}.c").write_text(f"int value{number};\n" * 40)
        (root / ".gitignore").write_text("target/\n*.o\n")
        git = ["git", "-C", root, "-c", "user.name=Bench", "-c", "user.email=bench@example.test", "-c", "gc.auto=0"]
        for words in [["init", "-q"], ["add", "-A"], ["commit", "-qm", "all"]]:
            subprocess.run([*git, *words], check=True)
        # Until then neither git nor the gateway trusts a file's times.
        time.sleep(bench.count(3, 0))
        toml = f'[capabilities]\nshell = true\n[capabilities.shell_config]\nroots = ["{root}"]\n'
        on, off = home.employee("ann", toml), home.employee("bob", toml + "max_checkpoint_mib = 0\n")
        started = time.perf_counter()
        if warning := on.call("bash", command="true").get("checkpoint_warning"):
            raise RuntimeError(warning)
        first = time.perf_counter() - started
        with_it, without, status = bench.interleave(
            bench.count(40, 2), lambda: run(on, "true"), lambda: run(off, "true"),
            lambda: subprocess.run([*git, "status"], check=True, stdout=subprocess.DEVNULL),
        )
        costs.append(with_it.median - without.median)
        work, ratio = f"Checkpoint of {files:,} unchanged files", costs[-1] / status.median
        ours = f"`true` takes {with_it}, and {without} without"
        bench.report(work, ours, f"`git status`: {status}", f"{ratio:.2f}×", "≤ 1.5×", ratio <= 1.5)
        bench.report(f"The first checkpoint of {files:,} files", f"{first:.1f} s", "", "", "", None)
    growth = costs[1] / costs[0]
    bench.report("Checkpoint of ten times the files", "", "", f"{growth:.1f}×", "about 10×", growth <= 12)
