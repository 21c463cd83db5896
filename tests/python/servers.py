"""What a day's work connects to, on loopback: git over https and ssh, two package indexes, and a company's proxy.

Usage: servers.py FOLDER. It serves the bare repositories in FOLDER, writes the certificate and the keys there, prints
its ports as JSON, and ends with its input.
"""

import asyncio
import hashlib
import http.server
import io
import json
import os
import pathlib
import socket
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile

import asyncssh

FOLDER = pathlib.Path(sys.argv[1])
FILES: dict[str, bytes] = {}


def wheel() -> bytes:
    info = "greeting-1.0.dist-info"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("greeting.py", 'TEXT = "hello from the index"\n')
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return data.getvalue()


def crate() -> bytes:
    """Like many real crates, it brings an editor's settings along."""
    files = {
        "Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": 'pub const TEXT: &str = "hello from the index";\n',
        ".vscode/settings.json": "{}",
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"greeting-1.0.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if ".git/" in path:
            return self.git(path, query)
        self.send_response(200 if path in FILES else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(FILES.get(path, b""))))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else FILES.get(path, b""))

    do_HEAD = do_POST = do_GET

    def git(self, path: str, query: str) -> None:
        variables = {
            "PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": str(FOLDER), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "ann",
            "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, body = answer.partition(b"\r\n\r\n")
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n%s\r\n\r\n%s" % (len(body), head, body))

    def do_CONNECT(self) -> None:
        """As a proxy, it leads every name to this very server, and wants a login."""
        if self.headers["Proxy-Authorization"] != "Basic YW5uOmR1bW15":
            return self.send_error(407)
        FILES["/asked"] = self.path.encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        self.handle_one_request()


def serve(tls: bool) -> int:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        key, certificate = FOLDER / "tls.key", FOLDER / "tls.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=git.test".split()
        names = ["-addext", "subjectAltName=DNS:git.test,IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run([*request, *names], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


async def run_git(process: asyncssh.SSHServerProcess) -> None:
    verb, name = process.command.replace("'", "").split()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    git = await asyncio.create_subprocess_exec("git", verb.removeprefix("git-"), FOLDER / name.lstrip("/"), **pipes)
    await process.redirect(stdin=git.stdin)
    while chunk := await git.stdout.read(65536):
        process.stdout.write(chunk)
    process.exit(await git.wait())


async def main() -> None:
    host_key, key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    allowed = asyncssh.import_authorized_keys(key.export_public_key().decode())
    ssh = await asyncssh.listen("127.0.0.1", 0, family=socket.AF_INET, server_host_keys=[host_key],
                                authorized_client_keys=allowed, process_factory=run_git, encoding=None)
    ports = {"http": serve(False), "https": serve(True), "ssh": ssh.get_port()}
    key.write_private_key(FOLDER / "ssh.key")
    (FOLDER / "known_hosts").write_bytes(b"[git.test]:%d %s" % (ports["ssh"], host_key.export_public_key()))

    archive = crate()
    entry = {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(archive).hexdigest()}
    FILES.update({
        "/hello": b"hello",
        "/simple/greeting/": b'<a href="/greeting-1.0-py3-none-any.whl">greeting-1.0-py3-none-any.whl</a>',
        "/greeting-1.0-py3-none-any.whl": wheel(),
        "/cargo/config.json": json.dumps({"dl": f"http://127.0.0.1:{ports['http']}/crates"}).encode(),
        "/cargo/gr/ee/greeting": json.dumps(entry).encode(),
        "/crates/greeting/1.0.0/download": archive,
    })
    print(json.dumps(ports), flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
