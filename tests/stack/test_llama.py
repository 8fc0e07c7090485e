"""The official SDKs, through Onus, to real llama.cpp servers. Each test ends with an audit of its calls."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import anthropic
import openai
import pytest

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
TOO_LONG = [{"role": "user", "content": "Count these words. " + "one two three " * 120}]
SCHEMA = {
    "type": "object",
    "properties": {"capital": {"enum": ["Paris", "Lyon"]}},
    "required": ["capital"],
    "additionalProperties": False,
}


@contextmanager
def unused_port():
    """A loopback port that refuses connections while it is held."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def llama(*options):
    with unused_port() as port:
        url = f"http://127.0.0.1:{port}"
    command = [os.environ["LLAMA_SERVER"], "--model", os.environ["LLAMA_MODEL"], "--offline", "--temp", "0"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--parallel", "1", "--threads", "1", *options]
    with subprocess.Popen(command) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_healthy(url):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield f"{url}/v1"
        finally:
            server.kill()


def is_healthy(url):
    try:
        with urllib.request.urlopen(f"{url}/health", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture(scope="module")
def settings():
    with (
        llama("--ctx-size", "256") as narrow,
        llama("--ctx-size", "2048") as wide,
        llama("--embeddings", "--pooling", "mean", "--ctx-size", "256") as vectors,
        unused_port() as dead,
    ):
        routes = [
            ("dead", "openai", f"http://127.0.0.1:{dead}/v1", ["chat"]),
            ("narrow", "openai", narrow, ["chat"]),
            ("narrow_messages", "anthropic", narrow, ["chat"]),
            ("wide", "openai", wide, ["chat", "responses"]),
            ("wide_messages", "anthropic", wide, ["chat"]),
            ("vectors", "openai", vectors, ["embeddings"]),
        ]
        yield "".join(
            f'[providers.{name}]\nkind = "{kind}"\nbase_url = "{url}"\n'
            f'[[routes]]\nprovider = "{name}"\nfamily = "smol"\nprice_in = {price}\nprice_out = {price}\n'
            f"price_cache_read = {price}\n"
            f'supports = ["json_mode"]\nendpoints = {json.dumps(endpoints)}\n'
            for price, (name, kind, url, endpoints) in enumerate(routes, 1)
        )


class Clients:
    def __init__(self, onus):
        self.onus = onus
        self.openai = openai.OpenAI(base_url=f"{onus.url}/v1", api_key=onus.token)
        self.anthropic = anthropic.Anthropic(base_url=onus.url, api_key=onus.token)

    def ask(self, sdk, stream, model, messages):
        """The text, the count of output tokens and x_router."""
        request = {"model": model, "messages": messages, "max_tokens": 16}
        if sdk == "openai" and stream:
            with self.openai.chat.completions.stream(
                **request, stream_options={"include_usage": True}
            ) as events:
                last = [event.chunk for event in events if event.type == "chunk"][-1]
                choice = events.current_completion_snapshot.choices[0]
            assert choice.finish_reason in ("stop", "length")
            return choice.message.content, last.usage.completion_tokens, last.x_router
        if sdk == "openai":
            reply = self.openai.chat.completions.create(**request)
            return reply.choices[0].message.content, reply.usage.completion_tokens, reply.x_router
        if stream:
            with self.anthropic.messages.stream(**request) as events:
                events.until_done()
                reply = events.get_final_message()
            assert reply.stop_reason in ("end_turn", "max_tokens")
            # The helper rebuilds message_stop, so x_router is read from a plain stream.
            *_, last = self.anthropic.messages.create(**request, stream=True)
            return reply.content[0].text, reply.usage.output_tokens, last.x_router
        reply = self.anthropic.messages.create(**request)
        return reply.content[0].text, reply.usage.output_tokens, reply.x_router


@pytest.fixture
def clients(serve, settings):
    onus = serve(settings)
    yield Clients(onus)
    report = onus.audit()
    assert report["ok"]
    assert report["replayed"] == report["outcomes_checked"] > 0
    assert report["calls_without_outcome"] == []


def path(x_router):
    attempts = x_router["decision_trace"]["decision_path"]
    return [(attempt["route"].split("/")[0], attempt.get("reason")) for attempt in attempts]


@pytest.mark.parametrize("provider", ["wide", "wide_messages"])
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
def test_each_sdk_gets_an_answer_from_each_dialect(clients, sdk, stream, provider):
    text, tokens, x_router = clients.ask(sdk, stream, f"pin:{provider}/smol", QUESTION)

    usage = x_router["decision_trace"]["decision_path"][0]["usage"]
    assert "Paris" in text
    assert path(x_router) == [(provider, None)]
    assert usage["output"] == tokens > 0
    assert usage["input"] + usage["cache_read"] > 0
    assert "estimated" not in usage
    assert x_router["cost_usd"] > 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
def test_a_call_fails_over_from_a_dead_route_and_from_real_context_overflows(clients, sdk, stream):
    text, _, x_router = clients.ask(sdk, stream, "smol", TOO_LONG)

    assert text
    assert path(x_router) == [
        ("dead", "network_error"),
        ("narrow", "context_overflow"),
        ("narrow_messages", "context_overflow"),
        ("wide", None),
    ]


def test_each_sdk_raises_its_own_errors_and_does_not_repeat_the_call(clients):
    with pytest.raises(openai.BadRequestError) as overflow:
        clients.ask("openai", False, "pin:narrow_messages/smol", TOO_LONG)
    with pytest.raises(anthropic.InternalServerError) as dead:
        clients.ask("anthropic", True, "pin:dead/smol", QUESTION)
    with pytest.raises(anthropic.NotFoundError, match="family:smol"):
        clients.ask("anthropic", False, "no-such-model", QUESTION)
    with pytest.raises(openai.AuthenticationError):
        clients.openai.with_options(api_key="wrong").models.list()

    assert overflow.value.code == "context_overflow"
    assert dead.value.body["error"]["code"] == "network_error"
    assert len(json.loads(clients.onus.run("log", "--type", "execution_result", "--json"))["records"]) == 2


def test_a_schema_holds_for_either_sdk(clients):
    request = {"model": "pin:wide/smol", "messages": QUESTION, "max_tokens": 40}
    described = {"name": "answer", "schema": SCHEMA}
    completion = clients.openai.chat.completions.create(
        **request, response_format={"type": "json_schema", "json_schema": described}
    )
    message = clients.anthropic.messages.create(
        **request, output_config={"format": {"type": "json_schema", "schema": SCHEMA}}
    )

    for text in completion.choices[0].message.content, message.content[0].text:
        assert json.loads(text)["capital"] in ("Paris", "Lyon")


def test_models_responses_and_embeddings(clients):
    request = {"model": "smol", "input": QUESTION[0]["content"]}

    for models in clients.openai.models.list(), clients.anthropic.models.list():
        assert "family:smol" in [model.id for model in models]
    assert "Paris" in clients.openai.responses.create(**request, max_output_tokens=16).output_text
    *_, last = clients.openai.responses.create(**request, max_output_tokens=16, stream=True)
    assert last.x_router["cost_usd"] > 0
    embedded = clients.openai.embeddings.create(**request)
    assert len(embedded.data[0].embedding) > 100
    assert path(embedded.x_router) == [("vectors", None)]


def test_what_an_sdk_sent_and_received_matches_the_record(clients):
    raw = clients.openai.chat.completions.with_raw_response.create(
        model="pin:wide/smol", messages=QUESTION, max_tokens=4
    )
    (clients.onus.folder / "request").write_bytes(raw.http_request.content)
    (clients.onus.folder / "reply").write_bytes(raw.http_response.content)

    seq = raw.parse().x_router["record"]["seq"]
    shown = clients.onus.run("show", str(seq), "--request", "request", "--reply", "reply")
    assert shown.count("byte for byte") == 2
