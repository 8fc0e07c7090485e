"""The review webhook, checked by the official Standard Webhooks library. It needs `onus` on PATH."""

import base64
import os
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

PAYMENTS = Path(__file__).parents[2] / "examples/payments"


def test_each_attempt_verifies_under_the_old_and_the_new_secret_and_under_no_other(tmp_path):
    old, new, other = ("whsec_" + base64.b64encode(os.urandom(size)).decode() for size in (24, 64, 32))
    attempts = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            attempts.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.send_response(503 if len(attempts) == 1 else 204)
            self.end_headers()

    env = {**os.environ, "ONUS_DIR": str(tmp_path), "HOOK": f"{new} {old}"}
    decide = ["onus", "decide", "Treasury funds HHS.", "--domain", PAYMENTS, "--action", "überweisen"]
    assert subprocess.run(decide, env=env, check=False).returncode == 3
    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        url, receiver.timeout = f"http://127.0.0.1:{receiver.server_port}", 60
        (tmp_path / "onus.toml").write_text(f'[reviews.webhook]\nurl = "{url}"\nsecret_env = "HOOK"\n')
        with subprocess.Popen(["onus", "serve", "--listen", "127.0.0.1:0"], env=env) as server:
            try:
                receiver.handle_request()
                receiver.handle_request()
            finally:
                server.terminate()

    first, second = (headers["webhook-id"] for _, headers in attempts)
    assert first == second
    for body, headers in attempts:
        for secret in (old, new):
            message = Webhook(secret).verify(body, headers)
            assert (message["type"], message["data"]["action"]) == ("review.opened", "überweisen")
        with pytest.raises(WebhookVerificationError):
            Webhook(other).verify(body, headers)
        with pytest.raises(WebhookVerificationError):
            Webhook(new).verify(body.replace(b"opened", b"approved"), headers)
