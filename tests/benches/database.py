"""A fleet's gateway on PostgreSQL, against the embedded store on the same disk."""

import glob
import os
import selectors
import shutil
import socket
import subprocess
import threading
import time

from harness import Home
from workspaces import Workspace

CONFIG = '[computer_use]\nruntime = "none"\n[computer_use.workspaces]\nenabled = true\n'
# Gives every other row of each table that of the first workspace, under new ids.
CLONE = """
CREATE TEMP TABLE ids AS SELECT 'ws-' || md5(n::text) AS id, 'other' || n / 3 AS owner FROM generate_series(1, {}) AS n;
INSERT INTO files SELECT id, folded, path, size, sha256 FROM files, ids;
INSERT INTO changes SELECT id, revision, path, kind, author, at_ms, size, sha256, old_sha256 FROM changes, ids;
INSERT INTO versions SELECT id, path, since, sha256, size FROM versions, ids;
INSERT INTO contents SELECT id, sha256, content FROM contents, ids;
INSERT INTO workspaces (id, owner, credential, state, data_revision, bytes_used, files_used, owned_since_ms, last_attached_ms)
SELECT ids.id, ids.owner, credential, state, data_revision, bytes_used, files_used, owned_since_ms, last_attached_ms
FROM workspaces, ids;
VACUUM ANALYZE;
CHECKPOINT;
"""


class Postgres:
    """Debian's server on loopback, with its default settings."""

    def __init__(self, bench):
        self.programs, folder = max(glob.glob("/usr/lib/postgresql/*/bin")), bench.folder()
        self.options = {"stdout": subprocess.DEVNULL, "cwd": "/", "check": True}
        if os.getuid() == 0:
            shutil.chown(folder, "postgres")
            self.options["user"] = "postgres"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.run("initdb", "--no-sync", "--auth=trust", "--username=bench", "--encoding=UTF8", "--locale=C", folder)
        listen = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self.run("pg_ctl", "start", "-D", folder, "-l", folder / "log", "-o", listen)
        bench.later(self.run, "pg_ctl", "stop", "-D", folder, "-m", "immediate")

    def run(self, program, *arguments, **more):
        subprocess.run([f"{self.programs}/{program}", *arguments], **self.options, **more)

    def url(self, name, port=None):
        return f"postgres://bench@127.0.0.1:{port or self.port}/{name}"

    def ask(self, name, sql):
        self.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", self.url(name), input=sql.encode())


class FleetHome(Home):
    def __init__(self, bench, postgres, name, port=None):
        postgres.ask("postgres", f"CREATE DATABASE {name}")
        self.database = postgres.url(name, port)
        super().__init__(bench, CONFIG)

    def command(self, *arguments):
        return ["env", f"CEDARCHEST_DATABASE_URL={self.database}", *super().command(*arguments)]

    def start(self):
        subprocess.run(self.command("fleet", "init"), check=True, stdout=subprocess.DEVNULL)
        super().start()

    def write(self, name, text):
        super().write(name, text)
        if name != "config.toml":
            subprocess.run(self.command("fleet", "apply"), check=True, stdout=subprocess.DEVNULL)


class Counter(threading.Thread):
    """A relay that counts. A round trip is a send that follows an answer on its connection."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.to, self.listener = port, socket.create_server(("127.0.0.1", 0))
        self.port, self.counts = self.listener.getsockname()[1], [0, 0, 0]
        self.start()

    def run(self):
        events, answered = selectors.DefaultSelector(), set()
        events.register(self.listener, selectors.EVENT_READ)
        while True:
            for key, _ in events.select():
                if key.data is None:
                    client, server = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.to))
                    for end, other in [(client, server), (server, client)]:
                        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        events.register(end, selectors.EVENT_READ, (other, end is client))
                    continue
                other, is_client = key.data
                try:
                    data = key.fileobj.recv(1 << 20)
                    other.sendall(data)
                except OSError:
                    data = b""
                if not data:
                    events.unregister(key.fileobj)
                    key.fileobj.close()
                elif is_client:
                    self.counts[0] += key.fileobj in answered
                    self.counts[1] += len(data)
                    answered.discard(key.fileobj)
                else:
                    self.counts[2] += len(data)
                    answered.add(other)

    def during(self, work):
        before, began = list(self.counts), time.perf_counter()
        work()
        return [now - then for now, then in zip(self.counts, before)], time.perf_counter() - began


def desk(home, files):
    workspace = Workspace(home)
    workspace.fill(files, lambda _: workspace.note)
    return workspace


def measure(bench):
    postgres, many = Postgres(bench), bench.count(100_000, 30)
    embedded, few, crowded = bench.home(), FleetHome(bench, postgres, "few"), FleetHome(bench, postgres, "crowded")
    desks = [desk(home, 3) for home in [embedded, few, crowded]]
    for name, workspaces in [("few", 10), ("crowded", many)]:
        postgres.ask(name, CLONE.format(workspaces - 1))
    for verb, at_most in [("read", 3.0), ("write", 1.5)]:
        own, small, wide = bench.interleave(bench.count(2000, 5), *(getattr(one, verb) for one in desks))
        bench.compare(f"Fleet: {verb} 4 KiB", small, "the embedded store", own, at_most)
        bench.compare(f"The same with {many:,} workspaces", wide, "with 10", small, 1.3)

    counter, calls = Counter(postgres.port), bench.count(500, 3)
    home = FleetHome(bench, postgres, "counted", counter.port)
    counted = desk(home, 3)
    shell = home.employee("bob", f'[capabilities]\nshell = true\n[capabilities.shell_config]\nroots = ["{bench.folder()}"]\n')

    def stop_and_attach():
        counted.client.call("computer_session_stop")
        counted.client.call("computer_session_start", workspace=counted.id)

    idle, seconds = counter.during(lambda: time.sleep(bench.count(30, 1)))
    idle = [count / seconds for count in idle]
    rows = [("a second of an idle gateway with a session", idle)]
    for verb, call in [
        ("a read", counted.read),
        ("a write", counted.write),
        ("a list", lambda: counted.tool("list")),
        ("a search of three files", lambda: counted.tool("search", query="opening")),
        ("a stop and an attach", stop_and_attach),
        ("`bash true`", lambda: shell.call("bash", command="true")),
    ]:
        counts, seconds = counter.during(lambda: ([call() for _ in range(calls)], time.sleep(0.5)))
        rows.append((verb, [(count - rate * seconds) / calls for count, rate in zip(counts, idle)]))
    for what, (trips, sent, received) in rows:
        figures = f"{trips:.1f} round trips; {sent / 1024:.1f} KiB sent, {received / 1024:.1f} KiB received"
        bench.report(f"Fleet: {what}", figures, "", "", "", None)
