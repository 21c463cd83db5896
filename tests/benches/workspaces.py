"""Reading, listing, writing and searching, against an unguarded file server, the bare disk and ripgrep."""

import itertools
import json
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import WORKSPACE_EMPLOYEE, Client, durable_write, in_turn

PEER = "rust-mcp-filesystem"
RULE_ON_PATHS = '@id("private") forbid (principal, action == Action::"read", resource) when { context.path like "private/*" };'
WORDS = "the gateway keeps notes about plans meetings budget Results draft 會議 記錄 預算 計畫 café review".split()


def prose(size, seed=0):
    """Lines of English and Chinese words, `size` bytes in all."""
    pick = random.Random(seed)
    text = "".join(" ".join(pick.choices(WORDS, k=12)) + "\n" for _ in range(size // 40 + 1))
    whole = text.encode()[:size].decode(errors="ignore")
    return whole + "." * (size - len(whole.encode()))


class Workspace:
    def __init__(self, home, name="ann"):
        self.client = home.employee(name)
        self.id = self.client.call("computer_session_start", workspace="new")["workspace_id"]
        self.data = home.path / "computer_workspaces" / self.id / "data"
        self.note, self.serial = "opening\n" + prose(4096 - 8), itertools.count()

    def tool(self, verb, **arguments):
        return self.client.text(f"computer_workspace_{verb}", workspace_id=self.id, **arguments)

    def fill(self, files, content):
        for number in range(files):
            self.tool("write", path=f"note-{number}.md", content=content(number))

    def read(self):
        return self.tool("read", path="note-0.md")

    def fresh_note(self):
        """Each write differs from the last, so that history has a version to keep."""
        return f"{next(self.serial):07}\n{self.note[8:]}"

    def write(self):
        return self.tool("write", path="note-0.md", content=self.fresh_note())


def peer_on(bench, folder):
    return bench.client([bench.options.peer(), folder], stderr=subprocess.DEVNULL)


def read(bench):
    """Each call is for another file and another employee than the last, and each employee has a peer of its own."""
    home, files = bench.home(), bench.count(100, 3)
    sides = [(ours, peer_on(bench, ours.data)) for ours in (Workspace(home, f"agent-{number}") for number in range(4))]
    for ours, peer in sides:
        ours.fill(files, lambda number: prose(4096, number))
        assert peer.text("read_text_file", path=str(ours.data / "note-0.md")) in json.loads(ours.read())["content"]
    work = [(ours, peer, f"note-{n}.md", str(ours.data / f"note-{n}.md")) for n in range(files) for ours, peer in sides]
    reads = [
        in_turn(work, lambda ours, peer, name, path: ours.tool("read", path=name)),
        in_turn(work, lambda ours, peer, name, path: peer.text("read_text_file", path=path)),
    ]
    ours, theirs = bench.interleave(bench.count(5000, 20), *reads)
    bench.compare("Read 4 KiB over stdio", ours, PEER, theirs, 0.9)
    home.write("policies/private.cedar", RULE_ON_PATHS)
    ours, theirs = bench.interleave(bench.count(5000, 20), *reads)
    bench.compare("The same under a site rule on the path, so that none is recalled", ours, PEER, theirs, 0.9)
    pings = [in_turn(sides, lambda ours, peer: ours.client.ping()), in_turn(sides, lambda ours, peer: peer.ping())]
    ours, theirs = bench.interleave(bench.count(5000, 20), *pings)
    bench.compare("The way there and back (`ping`)", ours, PEER, theirs)


def list_files(bench):
    ours, files = Workspace(bench.home()), bench.count(1000, 20)
    ours.fill(files, lambda number: f"note {number}\n")
    # The peer opens each file that it lists, which the gateway would hear of.
    copy = shutil.copytree(ours.data, bench.folder() / "data")
    peer = peer_on(bench, copy)
    contenders = [lambda: ours.tool("list", limit=files), lambda: peer.text("list_directory", path=str(copy))]
    assert all(contender().count("note-") == files for contender in contenders)
    # Until a file is two seconds old, its stamp cannot vouch for it and it is hashed again.
    time.sleep(bench.count(3, 0))
    timings = bench.interleave(bench.count(300, 5), *contenders)
    bench.compare(f"List {files:,} files with hashes", timings[0], f"{PEER}, names only", timings[1], 0.5)
    written = bench.interleave(bench.count(300, 5), *contenders, before=ours.write)
    bench.compare("The same right after a write, so that each file is looked at", written[0], PEER, written[1])


def write(bench):
    """Each write is for another file and another employee than the last."""
    home, names = bench.home(), [f"note-{number}.md" for number in range(bench.count(25, 2))]
    sides = [(Workspace(home, f"agent-{number}"), bench.folder()) for number in range(4)]
    work = [(ours, folder, name) for name in names for ours, folder in sides]
    ours, theirs = bench.interleave(
        bench.count(1500, 10),
        in_turn(work, lambda ours, folder, name: ours.tool("write", path=name, content=ours.fresh_note())),
        in_turn(work, lambda ours, folder, name: durable_write(folder / name, ours.fresh_note().encode())),
    )
    bench.compare("Durable 4 KiB write, with history", ours, "bare durable write", theirs, 2.0)


def search(bench):
    ours, files = Workspace(bench.home()), bench.count(1000, 10)
    texts = [prose(48 * 1024 - 64, seed) for seed in range(10)]
    needles = "\nQuarterly Zeppelin 7731 獨一無二的句子\n"
    ours.fill(files, lambda number: texts[number % 10] + (needles if number == files - 1 else f"\n{number}\n"))
    for kind, query, regex in [
        ("English", "quarterly zeppelin", False),
        ("Chinese", "獨一無二的句子", False),
        ("regex", r"zep+elin \d+", True),
    ]:
        ripgrep = ["rg", "--no-ignore", "-n", "-i", *([] if regex else ["-F"]), query, ours.data]
        contenders = [lambda: ours.tool("search", query=query, regex=regex), lambda: subprocess.check_output(ripgrep)]
        assert len(json.loads(contenders[0]())["matches"]) == 1 == contenders[1]().count(b"\n")
        timings = bench.interleave(bench.count(40, 2), *contenders)
        bench.compare(f"Search {files:,} files of 48 KiB, {kind}", timings[0], "ripgrep", timings[1], 2.0)


def add_workspaces(home, count):
    """As many employees as it takes, each with the most that it may own."""

    def add(first):
        name = f"other-{first}"
        home.write(f"agents/{name}/agent.toml", WORKSPACE_EMPLOYEE)
        client = Client(home.command("mcp", "--agent", name))
        for _ in range(min(20, count - first)):
            client.call("computer_session_start", workspace="new")
            client.call("computer_session_stop")
        client.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(0, count, 20)))


def scale(bench):
    many, limits = bench.count(10_000, 30), "max_per_agent = 20\nmax_files = 10000"
    homes = [bench.home(limits) for _ in range(3)]
    for home, workspaces in zip(homes, [10, many, 10]):
        add_workspaces(home, workspaces - 1)
    small, wide, deep = [Workspace(home) for home in homes]
    for workspace, files in [(small, 10), (wide, 10), (deep, many)]:
        workspace.fill(files, lambda _: workspace.note)
    for verb in ["read", "write"]:
        base, *grown = bench.interleave(bench.count(1000, 5), *(getattr(ws, verb) for ws in [small, wide, deep]))
        for what, timing in zip([f"{many:,} workspaces", f"{many:,} files in one"], grown):
            bench.compare(f"{verb.capitalize()} with {what}", timing, "with 10", base, 1.3)
