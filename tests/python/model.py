"""A scripted model on loopback, for Anthropic's Messages API and OpenAI's Responses API.

The prompt is the script: `PLAY` and a JSON list of [tool, arguments]. Each request gets the first call that has no result
yet, and the last gets `RESULTS` and the list of results as its text. `$workspace` stands for the latest workspace id.
It takes only the key `dummy-key`, and prints its process id and its port.
"""

import json
import os
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content or [])


def next_move(prompts, results):
    """A call as (tool, arguments), or the closing text."""
    scripts = [text.split("PLAY ", 1)[1] for text in prompts if "PLAY [" in text]
    script = json.JSONDecoder().raw_decode(scripts[0])[0] if scripts else []
    if len(results) >= len(script):
        return "RESULTS " + json.dumps(results)
    tool, arguments = script[len(results)]
    workspaces = re.findall(r"ws-[0-9a-f]{32}", " ".join(results))
    return tool, json.dumps(arguments).replace("$workspace", workspaces[-1] if workspaces else "")


def anthropic(request):
    prompts = [text_of(message["content"]) for message in request["messages"] if message["role"] == "user"]
    contents = [message["content"] for message in request["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    results = [text_of(block.get("content")) for block in blocks if block["type"] == "tool_result"]
    move = next_move(prompts, results)
    if isinstance(move, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": move}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": move[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": move[1]}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": request["model"], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(request):
    items = request["input"]
    prompts = [text_of(item.get("content")) for item in items if item.get("role") == "user"]
    results = [text_of(item["output"]) for item in items if item.get("type") == "function_call_output"]
    move = next_move(prompts, results)
    item = {"id": f"item_{len(results)}", "status": "completed"}
    if isinstance(move, str):
        item |= {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": move, "annotations": []}]}
    else:
        namespace, _, name = move[0].rpartition("__")
        item |= {"type": "function_call", "call_id": f"call_{len(results)}", "name": name, "arguments": move[1]}
        item |= {"namespace": namespace} if namespace else {}
    response = {"id": f"resp_{len(results)}", "object": "response", "created_at": 1, "model": request["model"]}
    response |= {"status": "completed", "output": [item]}
    return [
        {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        play = {"/v1/messages": anthropic, "/v1/responses": openai}.get(self.path.split("?")[0])
        if not play:
            return self.send_error(404)
        if "dummy-key" not in self.headers.get("Authorization", "") + self.headers.get("X-Api-Key", ""):
            return self.send_error(401)
        request = json.loads(body)
        events = play(request)
        if request.get("stream"):
            kind = "text/event-stream"
            answer = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        else:
            kind, answer = "application/json", json.dumps(events[-1]["response"])
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer.encode())

    def do_GET(self):
        # To a request for a WebSocket, this status says "use HTTP".
        self.send_error(426)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
print(os.getpid(), server.server_port, flush=True)
server.serve_forever()
