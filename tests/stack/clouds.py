"""The clouds, as a proxy on loopback that answers every tunnel itself. Nothing is forwarded."""

import base64
import json
import struct
import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from email.message import Message

from scripted import Handler, chat, messages


@dataclass
class Seen:
    method: str
    url: str
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


class Clouds(Handler):
    """Its server has `tls`, the `faults` to answer calls with first, and the `lifetime` of a credential.

    It keeps the `calls` to models, and the requests for credentials as `grants`.
    """

    origin = ""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        inner = type("Tunnel", (Clouds,), {"origin": f"https://{self.path.removesuffix(':443')}"})
        with self.server.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            inner(tunnel, self.client_address, self.server)

    def do_POST(self):
        seen = Seen(self.command, self.origin + self.path, self.headers, self.body())
        if "token" in self.path.split("?")[0].split("/") or "//sts." in seen.url:
            return self.grant(seen)
        self.server.calls.append(seen)
        if self.server.faults:
            return self.answer(*self.server.faults.pop(0))
        if self.path.endswith("invoke-with-response-stream"):
            return self.answer(*event_stream(map(chunk, messages([], True))))
        if "count" in self.path:
            return self.answer({"inputTokens" if "bedrock" in seen.url else "input_tokens": 10})
        write = chat if "chat/completions" in self.path else messages
        return self.answer(write([], seen.json().get("stream")))

    do_GET = do_POST

    def grant(self, seen):
        self.server.grants.append(seen)
        if not (lifetime := self.server.lifetime):
            return self.answer({"error": "invalid_client", "error_description": "It is disabled."}, 401)
        token = f"granted-{len(self.server.grants)}"
        ends = datetime.now(timezone.utc) + timedelta(seconds=lifetime)
        aws = {"AccessKeyId": f"ASIA{len(self.server.grants)}", "SecretAccessKey": "granted-secret"}
        aws["Expiration"] = ends.strftime("%Y-%m-%dT%H:%M:%SZ")
        if "//sts." in seen.url:
            members = "".join(f"<{k}>{v}</{k}>" for k, v in (aws | {"SessionToken": token}).items())
            name = "AssumeRoleWithWebIdentity"
            result = f"<{name}Result><Credentials>{members}</Credentials></{name}Result>"
            return self.answer(f"<{name}Response>{result}</{name}Response>".encode())
        if "container" in self.path:
            return self.answer(aws | {"Token": token})
        oauth = {"access_token": token, "token_type": "Bearer", "expires_in": lifetime}
        azure = {"ext_expires_in": lifetime, "expires_on": str(int(ends.timestamp())), "resource": "any"}
        return self.answer(oauth | azure)


def frame(headers, payload):
    """One message of AWS's event stream."""
    head = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in headers.items()
    )
    body = json.dumps(payload).encode()
    message = struct.pack(">II", len(head) + len(body) + 16, len(head))
    message += struct.pack(">I", zlib.crc32(message)) + head + body
    return message + struct.pack(">I", zlib.crc32(message))


def chunk(event):
    headers = {":message-type": "event", ":event-type": "chunk", ":content-type": "application/json"}
    return frame(headers, {"bytes": base64.b64encode(json.dumps(event).encode()).decode(), "p": "abcd"})


def event_stream(frames):
    return b"".join(frames), 200, {"content-type": "application/vnd.amazon.eventstream"}
