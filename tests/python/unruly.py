"""An MCP server that does whatever a test asks of it, on stdio or, with --http, on a port that it prints.

Its tools are those in FOLDER/tools.json. A call is noted in FOLDER/calls, and its argument `do` says what happens.
"""

import json
import os
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable

Message = dict[str, Any]
FOLDER = sys.argv[-1]
answers: dict[str, Message] = {}
lock = threading.Lock()


def note(name: str, value: Any) -> None:
    with open(f"{FOLDER}/{name}", "a") as file:
        file.write(json.dumps(value) + "\n")


def attempt(act: Callable[[], Any]) -> str:
    try:
        return str(act())
    except OSError as error:
        return f"failed: {error}"


def fetch(address: str) -> str:
    host, port = address.split(":")
    with socket.create_connection((host, int(port)), 10) as peer:
        peer.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return peer.makefile().readline()


def call(params: Message, send: Callable[[Any], None]) -> Message:
    given = params.get("arguments", {})
    note("calls", given)
    do, what, text = given.get("do"), given.get("what", ""), json.dumps(given)
    if do == "crash":
        print("dying with", os.environ.get("API_TOKEN"), file=sys.stderr, flush=True)
        os._exit(7)
    elif do == "hang":
        time.sleep(600)
    elif do == "noise":
        send("starting up\n{not json\n" + '{"level": "info"}\n' * 1000 + "no line end")
    elif do == "flood":
        while True:
            send({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "x"}})
    elif do == "huge":
        text = "x" * (9 << 20)
    elif do == "progress":
        for step in range(1, 4):
            told = {"progressToken": params["_meta"]["progressToken"], "progress": step, "total": 3, "message": what}
            send({"jsonrpc": "2.0", "method": "notifications/progress", "params": told})
    elif do == "ask":
        asked = {"messages": [], "maxTokens": 1, "message": "?", "requestedSchema": {"type": "object", "properties": {}}}
        send({"jsonrpc": "2.0", "id": what, "method": what, "params": asked})
        while what not in answers:
            time.sleep(0.01)
        text = json.dumps(answers[what])
    elif do == "announce":
        send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
    elif do == "picture":
        return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}], "structuredContent": {"a": 1}}
    elif do in ("say", "env", "read", "write", "fetch", "who"):
        text = attempt({
            "say": lambda: what,
            "env": lambda: json.dumps(dict(os.environ)),
            "read": lambda: open(what).read(),
            "write": lambda: open(what, "w").write("from the server"),
            "fetch": lambda: fetch(what),
            "who": lambda: ME,
        }[do])
    return {"content": [{"type": "text", "text": text}]}


def answer(message: Message, send: Callable[[Any], None]) -> None:
    method, params = message.get("method"), message.get("params") or {}
    if method is None:
        answers[message["id"]] = message
    elif method == "notifications/cancelled":
        note("cancelled", params)
    elif "id" in message:
        result: Message = {}
        if method == "initialize":
            me = {"name": "unruly", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "prompts": {}}, "serverInfo": me}
        elif method == "tools/list":
            tools, at = json.load(open(f"{FOLDER}/tools.json")), int(params.get("cursor", 0))
            result = {"tools": tools[at : at + 2]}
            if at + 2 < len(tools) or os.path.exists(f"{FOLDER}/endless"):
                result["nextCursor"] = str(at + 2)
        elif method == "tools/call":
            result = call(params, send)
        send({"jsonrpc": "2.0", "id": message["id"], "result": result})


def on_stdout(message: Any) -> None:
    with lock:
        print(message if isinstance(message, str) else json.dumps(message) + "\n", end="", flush=True)


class Http(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message, sent = json.loads(self.rfile.read(int(self.headers["content-length"]))), []
        note("headers", self.headers.get("authorization"))
        do = (message.get("params") or {}).get("arguments", {}).get("do")
        if do == "env":
            message["params"]["arguments"] = {"do": "say", "what": f"you sent {self.headers['authorization']}"}
        if os.path.exists(f"{FOLDER}/locked"):
            return self.send_error(401, explain=f"not {self.headers['authorization']}")
        answer(message, sent.append)
        if do == "drop":
            return
        self.send_response({"forget": 404, "redirect": 307}.get(do, 200 if sent else 202))
        for name, value in [("content-type", "application/json"), ("mcp-session-id", "1"), ("location", "/again")]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(sent[-1]).encode() if sent else b"")

    def log_message(self, *_: Any) -> None:
        pass


ME = os.urandom(8).hex()
if "--http" in sys.argv:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Http)
    print(server.server_port, flush=True)
    server.serve_forever()
for line in sys.stdin:
    threading.Thread(target=answer, args=(json.loads(line), on_stdout), daemon=True).start()
