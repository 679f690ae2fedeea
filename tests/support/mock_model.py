"""A scripted model API on loopback, for running real agent hosts offline.

Serves the Anthropic Messages API (POST .../messages) and the OpenAI Responses
API (POST .../responses), both as server-sent events.

    mock_model.py script.json --port 8099 --log requests.jsonl

The script is a JSON list of turns. Each is played once, in order:

    {"text": "Looking.",
     "calls": [{"name": "Bash", "input": {"command": "crontab -l"}}],
     "usage": {"input": 10, "output": 5, "cache_read": 0,
               "cache_write_5m": 0, "cache_write_1h": 0, "reasoning": 0},
     "headers": {"x-codex-primary-used-percent": "12.5"},
     "when": "SUBTASK"}

Every key is optional.
calls    On the Responses API a string `input` makes a free-form tool call
         (apply_patch), and `namespace` names the tool's group (MCP servers).
usage    `input` excludes cached tokens and `output` includes `reasoning`; both
         are converted to the convention of the API that was called.
headers  Extra response headers, such as rate-limit figures.
error    An API error object, sent with HTTP `status` (default 429) as the reply.
pause    Seconds to wait after each event, to imitate a slow stream.
when     Keeps the turn for requests whose user text holds this string. Such
         requests (a subagent, a compaction) take these turns first.

Side requests such as session titles (no tools, or a forced output format) and
requests after the script's end get the text "ok" with zero usage. The log has
one JSON line per request: the turn played, its usage, and all tool results
sent so far.
"""

from __future__ import annotations

import argparse
import json
import threading
import time
import uuid
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
USAGE_KEYS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h", "reasoning")


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def usage_of(turn: Json) -> dict[str, int]:
    return {key: turn.get("usage", {}).get(key, 0) for key in USAGE_KEYS}


def history(body: Json) -> Iterator[tuple[str, Json]]:
    """Yield (role, block) for all that the request holds, in either API's shape."""
    for item in body.get("messages") or body.get("input") or []:
        content = item.get("content") or [item]
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        for block in content:
            yield item.get("role", ""), block


def tool_results(body: Json) -> list[Json]:
    kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
    return [block for _, block in history(body) if block.get("type") in kinds]


def is_side_request(body: Json) -> bool:
    has_tools = body.get("tools") or any(block.get("tools") for _, block in history(body))
    return not has_tools or "format" in (body.get("text") or {})


def messages_events(turn: Json, model: str) -> Iterator[Json]:
    used = usage_of(turn)
    usage = {
        "input_tokens": used["input"],
        "output_tokens": min(1, used["output"]),  # the final count comes in message_delta
        "cache_read_input_tokens": used["cache_read"],
        "cache_creation_input_tokens": used["cache_write_5m"] + used["cache_write_1h"],
        "cache_creation": {
            "ephemeral_5m_input_tokens": used["cache_write_5m"],
            "ephemeral_1h_input_tokens": used["cache_write_1h"],
        },
    }
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    yield {
        "type": "message_start",
        "message": {**message, "content": [], "stop_reason": None, "usage": usage},
    }
    blocks: list[tuple[Json, Json]] = []
    if "text" in turn:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": turn["text"]}))
    for call in turn.get("calls", []):
        start = {"type": "tool_use", "id": new_id("toolu"), "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
        blocks.append((start, delta))
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if turn.get("calls") else "end_turn"},
        "usage": {"output_tokens": used["output"]},
    }
    yield {"type": "message_stop"}


def responses_events(turn: Json, model: str) -> Iterator[Json]:
    response = {"id": new_id("resp"), "model": model}
    yield {"type": "response.created", "response": response}
    items: list[Json] = []
    if "text" in turn:
        content = [{"type": "output_text", "text": turn["text"]}]
        items.append({"type": "message", "id": new_id("msg"), "role": "assistant", "content": content})
    for call in turn.get("calls", []):
        item = {"call_id": new_id("call"), **call}
        if isinstance(call["input"], str):
            item["type"] = "custom_tool_call"
        else:
            item.update(type="function_call", arguments=json.dumps(item.pop("input")))
        items.append(item)
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    used = usage_of(turn)
    written = used["cache_write_5m"] + used["cache_write_1h"]
    prompt = used["input"] + used["cache_read"] + written
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": {
            "cached_tokens": used["cache_read"],
            "cache_write_tokens": written,
        },
        "output_tokens": used["output"],
        "output_tokens_details": {"reasoning_tokens": used["reasoning"]},
        "total_tokens": prompt + used["output"],
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


class MockServer(ThreadingHTTPServer):
    def __init__(self, port: int, turns: list[Json], log: Path | None, bodies: bool) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.pending = dict(enumerate(turns))
        self.log = log
        self.bodies = bodies
        self.lock = threading.Lock()

    def choose(self, body: Json) -> int | None:
        said = "\n".join(block.get("text", "") for role, block in history(body) if role == "user")
        for index, turn in self.pending.items():
            if "when" in turn and turn["when"] in said:
                return index
        if is_side_request(body):
            return None
        return next((index for index, turn in self.pending.items() if "when" not in turn), None)

    def play(self, path: str, body: Json) -> Json:
        """Take the turn that answers this request, and log the exchange."""
        with self.lock:
            index = self.choose(body)
            turn = {"text": "ok"} if index is None else self.pending.pop(index)
            if self.log:
                record = {
                    "path": path,
                    "model": body.get("model"),
                    "turn": index,
                    "usage": usage_of(turn),
                    "tool_results": tool_results(body),
                    **({"body": body} if self.bodies else {}),
                }
                with self.log.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(record) + "\n")
            return turn


class Handler(BaseHTTPRequestHandler):
    server: MockServer

    def do_GET(self) -> None:
        self.send_error(404)

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        apis = {"messages": messages_events, "responses": responses_events}
        events = apis.get(path.rpartition("/")[2])
        if events is None:
            self.send_error(404)
            return
        try:
            body = json.loads(raw)
        except ValueError:
            self.send_error(400, "The body is not plain JSON")
            return
        turn = self.server.play(path, body)
        failed = "error" in turn
        self.send_response(turn.get("status", 429) if failed else 200)
        self.send_header("Content-Type", "application/json" if failed else "text/event-stream")
        self.send_header("request-id", new_id("req"))
        for name, value in turn.get("headers", {}).items():
            self.send_header(name, value)
        self.end_headers()
        if failed:
            self.wfile.write(json.dumps({"type": "error", "error": turn["error"]}).encode())
            return
        for event in events(turn, body.get("model", "mock")):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
            time.sleep(turn.get("pause", 0))

    def log_message(self, format: str, *args: Any) -> None:
        """Keep stderr quiet; --log records the traffic."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("script", type=Path, help="JSON list of turns")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--log", type=Path, help="append one JSON line per request")
    parser.add_argument("--bodies", action="store_true", help="also log whole request bodies")
    args = parser.parse_args()
    turns = json.loads(args.script.read_text(encoding="utf-8"))
    with MockServer(args.port, turns, args.log, args.bodies) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
