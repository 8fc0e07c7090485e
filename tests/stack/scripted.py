"""A provider's replies in their documented shapes, and a server on loopback that gives them."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 10, "output_tokens": 5}


def chat(calls, stream):
    calls = [
        {
            "index": index,
            "id": call,
            "type": "function",
            "function": {"name": "refund", "arguments": arguments},
        }
        for index, (call, arguments) in enumerate(calls)
    ]
    said = {"role": "assistant"} | ({"tool_calls": calls} if calls else {"content": "Done."})
    finish = "tool_calls" if calls else "stop"
    reply = {"id": "c1", "created": 1, "model": "m", "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    reply["usage"]["total_tokens"] = 15
    if not stream:
        return reply | {
            "object": "chat.completion",
            "choices": [{"index": 0, "message": said, "finish_reason": finish}],
        }
    choices = [{"index": 0, "delta": said}, {"index": 0, "delta": {}, "finish_reason": finish}]
    return [reply | {"object": "chat.completion.chunk", "choices": [choice]} for choice in choices]


def responses(calls, stream):
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    output = [
        {
            "type": "function_call",
            "id": f"fc_{call}",
            "call_id": call,
            "name": "refund",
            "arguments": arguments,
        }
        for call, arguments in calls
    ] or [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}]
    reply = {
        "id": f"resp_{len(calls)}",
        "object": "response",
        "model": "m",
        "created_at": 1,
        "status": "completed",
        "output": output,
        "usage": USAGE | {"total_tokens": 15},
    }
    if not stream:
        return reply
    items = [
        {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
        for index, item in enumerate(output)
        for stage in ["added", "done"]
    ]
    if not calls:
        place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
        items.insert(1, place | {"type": "response.output_text.delta", "delta": "Done."})
    created = {"type": "response.created", "response": reply | {"status": "in_progress", "output": []}}
    return [created, *items, {"type": "response.completed", "response": reply}]


def messages(calls, stream):
    blocks = [
        {"type": "tool_use", "id": call, "name": "refund", "input": json.loads(arguments)}
        for call, arguments in calls
    ] or [{"type": "text", "text": "Done."}]
    reply = {"id": "m1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": USAGE}
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    if not stream:
        return reply | ending | {"content": blocks}
    events = [{"type": "message_start", "message": reply}]
    for index, block in enumerate(blocks):
        empty = {"input": {}} if calls else {"text": ""}
        delta = (
            {"type": "input_json_delta", "partial_json": calls[index][1]}
            if calls
            else block | {"type": "text_delta"}
        )
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    return [*events, {"type": "message_delta", "delta": ending, "usage": USAGE}, {"type": "message_stop"}]


class Handler(BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def answer(self, reply, status=200, headers=None):
        """A list is a stream of events, and a dictionary is JSON."""
        kind = "application/json"
        if isinstance(reply, list):
            names = [f"event: {it['type']}\n" if "type" in it else "" for it in reply]
            events = (f"{name}data: {json.dumps(it)}\n\n" for name, it in zip(names, reply, strict=True))
            kind, reply = "text/event-stream", "".join(events).encode()
        elif isinstance(reply, dict):
            reply = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in ({"content-type": kind, "content-length": len(reply)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply)


class Provider(Handler):
    """Asks for the server's `amounts` as parallel refunds, and then says that it is done."""

    def do_POST(self):
        request = self.server.last = json.loads(self.body())
        name = self.path.split("/")[-1]
        if name in ("count_tokens", "input_tokens"):
            return self.answer({"input_tokens": 10})
        if name == "embeddings":
            data = [{"object": "embedding", "index": 0, "embedding": [0.5, 0.25]}]
            return self.answer({"object": "list", "data": data, "usage": {"prompt_tokens": 1}})
        amounts, self.server.amounts = getattr(self.server, "amounts", []), []
        write = {"completions": chat, "responses": responses, "messages": messages}[name]
        calls = [(f"call_{it}", json.dumps({"amount": it})) for it in amounts]
        return self.answer(write(calls, request.get("stream")))

    def do_GET(self):
        self.answer(responses([], False))

    do_DELETE = do_GET


@contextmanager
def listening(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def both_dialects(provider):
    """Settings with a family for each dialect, named after it."""
    return "".join(
        f'[providers.{kind}]\nkind = "{kind}"\nbase_url = "{provider.url}/v1"\n'
        f'[[routes]]\nprovider = "{kind}"\nfamily = "{kind}"\nsupports = ["tools", "json_mode"]\n'
        f"endpoints = {endpoints}\nprice_in = 1\nprice_out = 2\n"
        for kind, endpoints in [("openai", ["chat", "responses", "embeddings"]), ("anthropic", ["chat"])]
    )
