"""A call of another MCP server's tool, through the gateway and through a proxy that decides nothing."""

import functools
import http.client
import itertools
import json
import pathlib
import shutil
import socket
import subprocess
import time
import urllib.parse
from typing import Any, Callable

from harness import Bench, Home

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]
PROXY, PROXY_VERSION = "mcp-proxy", "0.6.0"
ZONES = ["UTC", "Asia/Taipei", "Europe/Paris", "America/Lima"]
# It answers at once, so nearly all of a call's time is that of what stands before it.
ECHO = """
import json, sys
schema = {"type": "object", "properties": {"timezone": {"type": "string"}}, "required": ["timezone"]}
tools = [{"name": f"t{n}", "inputSchema": schema, "annotations": {"readOnlyHint": True}} for n in range(int(sys.argv[1]))]
hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
for line in sys.stdin:
    if "id" in (message := json.loads(line)):
        result = {"initialize": hello, "tools/list": {"tools": tools}, "ping": {}}.get(message["method"])
        result = {"content": [{"type": "text", "text": line}]} if result is None else result
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


class HttpClient:
    """MCP over Streamable HTTP, on one kept connection."""

    def __init__(self, url: str, **headers: str) -> None:
        parts = urllib.parse.urlsplit(url)
        self.path, self.connection, self.ids = parts.path, http.client.HTTPConnection(parts.netloc), itertools.count(1)
        self.headers = {"content-type": "application/json", "accept": "application/json, text/event-stream", **headers}
        me = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": me})
        self.headers["mcp-protocol-version"] = "2025-11-25"
        self.post({"method": "notifications/initialized"})

    def post(self, message: dict[str, Any]) -> bytes:
        self.connection.request("POST", self.path, json.dumps({"jsonrpc": "2.0", **message}).encode(), self.headers)
        response = self.connection.getresponse()
        if session := response.getheader("mcp-session-id"):
            self.headers["mcp-session-id"] = session
        return response.read()

    def request(self, method: str, params: dict[str, Any]) -> Any:
        body = self.post({"id": next(self.ids), "method": method, "params": params})
        message = json.loads(next(line for line in body.splitlines() if b"jsonrpc" in line).removeprefix(b"data:"))
        if "error" in message or message["result"].get("isError"):
            raise RuntimeError(f"refused: {message}")
        return message["result"]

    def text(self, tool: str, **arguments: str) -> str:
        return self.request("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"]


@functools.cache
def proxy_program() -> str:
    root = REPOSITORY / "target" / "peer"
    # A Python package has the same name, so PATH is not looked at.
    if not shutil.which(PROXY, path=root / "bin"):
        subprocess.run(["cargo", "install", "--no-default-features", "--root", root, f"{PROXY}@{PROXY_VERSION}"], check=True)
    return str(root / "bin" / PROXY)


def proxied(bench: Bench, command: list[str]) -> HttpClient:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = bench.folder() / "proxy.toml"
    config.write_text(
        f'[proxy]\nname = "peer"\nseparator = "__"\n[proxy.listen]\nhost = "127.0.0.1"\nport = {port}\n'
        f'[observability]\nlog_level = "error"\n[[backends]]\nname = "s"\ntransport = "stdio"\n'
        f"command = {json.dumps(command[0])}\nargs = {json.dumps(command[1:])}\n"
    )
    proxy = subprocess.Popen([proxy_program(), "--config", config], env={"PATH": "/usr/bin:/bin"}, stdout=subprocess.DEVNULL)
    bench.later(lambda: (proxy.terminate(), proxy.wait()))
    for _ in range(300):
        try:
            client = HttpClient(f"http://127.0.0.1:{port}/")
            bench.later(client.connection.close)
            return client
        except ConnectionError:
            time.sleep(0.1)
    raise RuntimeError(f"{PROXY} did not start")


def guarded(bench: Bench, command: list[str]) -> tuple[Home, HttpClient]:
    home = bench.home()
    subprocess.run(home.command("server", "add", "s", "--", *command), check=True, stdout=subprocess.DEVNULL)
    home.write("agents/ann/agent.toml", '[capabilities]\nservers = ["s"]\n')
    home.write(
        "policies/site.cedar",
        '@id("not-the-poles") forbid (principal, action in Action::"call_tool", resource) when {'
        ' context has input && context.input has timezone && context.input.timezone like "Antarctica/*" };',
    )
    token = subprocess.check_output(home.command("agent", "token", "ann"), text=True).strip()
    return home, HttpClient(f"{home.url}/mcp", authorization=f"Bearer {token}")


def calls(client: Any, tools: list[str]) -> Callable[[], str]:
    """No call repeats the last of its tool, so each is evaluated."""
    turns = itertools.cycle([(f"s__{tool}", zone) for zone in ZONES for tool in tools])

    def call() -> str:
        tool, zone = next(turns)
        return client.text(tool, timezone=zone)

    return call


def echo(bench: Bench, tools: int) -> list[str]:
    script = bench.folder() / "echo.py"
    script.write_text(ECHO)
    return ["/usr/bin/python3", str(script), str(tools)]


def beside_a_proxy(bench: Bench) -> None:
    real = [str(REPOSITORY / "target/python/bin/mcp-server-time")]
    for server, command, tool in [("`mcp-server-time`", real, "get_current_time"), ("a server that only echoes", echo(bench, 1), "t0")]:
        # The peer comes first: the gateway would close a connection that waited for it to compile.
        peer = proxied(bench, command)
        home, over_http = guarded(bench, command)
        clients = [over_http, bench.client(home.command("mcp", "--agent", "ann")), peer]
        ours, bridged, theirs = bench.interleave(bench.count(3000, 5), *(calls(client, [tool]) for client in clients))
        bench.compare(f"Call {server}, over HTTP", ours, PROXY, theirs, 1.2)
        bench.compare("The same over stdio", bridged, f"{PROXY}, which has only HTTP", theirs, 1.2)


def many_tools(bench: Bench) -> None:
    counts = [bench.count(500, 20), 1]
    contenders = [calls(guarded(bench, echo(bench, count))[1], [f"t{n}" for n in range(count)]) for count in counts]
    many, one = bench.interleave(bench.count(6000, 5), *contenders)
    bench.compare(f"Call each of {counts[0]} tools in turn", many, "a server with one", one, 1.1)
