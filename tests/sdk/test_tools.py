"""The official agent loops under a tool policy, which allows a refund of 100 and lets a person allow 400.

The provider is scripted, because no model that fits a test run makes a given call every time.
"""

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import agents
import anthropic
import openai
import pytest

# Or the Agents SDK sends its traces to OpenAI.
agents.set_tracing_disabled(True)

POLICY = {
    "format": "earl-domain-policy/1",
    "name": "support tools",
    "authority": {"default": "deny", "actions": [{"id": "refund", "action": "refund", "actors": ["agent"]}]},
    "data": {"alone": 100, "limit": 400},
    "computed_facts": [
        {"id": "limit", "function": "num.at_most", "input": "amount", "data": ["limit"]},
        {
            "id": "alone",
            "function": "num.at_most",
            "input": "amount",
            "data": ["alone"],
            "otherwise": "review",
        },
    ],
}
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
        "status": "completed",
        "output": output,
    }
    if not stream:
        return reply
    items = [
        {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
        for index, item in enumerate(output)
        for stage in ["added", "done"]
    ]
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


class Provider(BaseHTTPRequestHandler):
    """Asks for the server's `amounts` as parallel refunds, and then says that it is done."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        amounts, self.server.amounts = self.server.amounts, []
        self.server.last = request
        write = {"completions": chat, "responses": responses, "messages": messages}[self.path.split("/")[-1]]
        reply = write([(f"call_{it}", json.dumps({"amount": it})) for it in amounts], request.get("stream"))
        is_stream = isinstance(reply, list)
        body = (
            "".join(f"data: {json.dumps(event)}\n\n" for event in reply) if is_stream else json.dumps(reply)
        )
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


class Shop:
    """An application with one tool, behind the gateway."""

    def __init__(self, onus, provider):
        self.onus, self.provider, self.refunded = onus, provider, []
        options = ["--name", "agent", "--role", "caller", "--actor", "agent", "--tools", "support"]
        self.token = onus.run("token", "create", *options).strip()

    def run(self, loop, amounts, **options):
        """Gives the refunds that ran, and the loop's last words."""
        self.provider.amounts, self.refunded = amounts, []

        def refund(amount: int) -> str:
            """Refunds an order."""
            self.refunded.append(amount)
            return "refunded"

        said = loop(self, refund, **options)
        return sorted(self.refunded), said

    def openai(self, kind=openai.AsyncOpenAI, headers=None):
        return kind(base_url=f"{self.onus.url}/v1", api_key=self.token, default_headers=headers)


def agents_loop(shop, refund, api, model, stream, headers=None, **options):
    async def run():
        async with shop.openai(headers=headers) as client:
            agent = agents.Agent(
                name="support", model=api(model, client), tools=[agents.function_tool(refund)]
            )
            if not stream:
                return (await agents.Runner.run(agent, "Refund me.", **options)).final_output
            result = agents.Runner.run_streamed(agent, "Refund me.", **options)
            async for _ in result.stream_events():
                pass
            return result.final_output

    return asyncio.run(run())


def anthropic_loop(shop, refund, model, stream, headers=None):
    client = anthropic.Anthropic(base_url=shop.onus.url, api_key=shop.token, default_headers=headers)
    runner = client.beta.messages.tool_runner(
        model=model,
        max_tokens=100,
        tools=[anthropic.beta_tool(refund)],
        messages=[{"role": "user", "content": "Refund me."}],
        stream=stream,
    )
    return "".join(block.text for block in runner.until_done().content)


LOOPS = {
    "agents-chat": (agents_loop, {"api": agents.OpenAIChatCompletionsModel, "model": "openai"}),
    "agents-chat-translated": (agents_loop, {"api": agents.OpenAIChatCompletionsModel, "model": "anthropic"}),
    "agents-responses": (agents_loop, {"api": agents.OpenAIResponsesModel, "model": "openai"}),
    "anthropic": (anthropic_loop, {"model": "anthropic"}),
    "anthropic-translated": (anthropic_loop, {"model": "openai"}),
}


@pytest.fixture
def shop(serve, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{provider.server_port}/v1"
        onus = serve(
            "".join(
                f'[providers.{kind}]\nkind = "{kind}"\nbase_url = "{url}"\n'
                f'[[routes]]\nprovider = "{kind}"\nfamily = "{kind}"\nsupports = ["tools"]\n'
                f"endpoints = {endpoints}\n"
                for kind, endpoints in [("openai", ["chat", "responses"]), ("anthropic", ["chat"])]
            )
        )
        (tmp_path / "support" / "corpus").mkdir(parents=True)
        (tmp_path / "support" / "corpus" / "refunds.md").write_text("A refund is at most 400.")
        (tmp_path / "support" / "policy.json").write_text(json.dumps(POLICY))
        onus.run("domain", "put", "support", "support")
        yield Shop(onus, provider)
        provider.shutdown()


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("name", LOOPS)
def test_a_refund_under_the_limit_runs_and_one_over_it_does_not(shop, name, stream):
    loop, options = LOOPS[name]

    assert shop.run(loop, [40], stream=stream, **options) == ([40], "Done.")
    refunded, said = shop.run(loop, [500], stream=stream, **options)
    assert refunded == []
    assert 'The call to "refund" was refused' in said

    assert shop.run(loop, [500, 40, 60], stream=stream, **options) == ([40, 60], "Done.")
    assert "was refused" in json.dumps(shop.provider.last)
    assert "call_500" not in json.dumps(shop.provider.last)
    assert shop.onus.audit()["outcomes_checked"] == 5


@pytest.mark.parametrize("name", ["agents-chat", "agents-responses", "anthropic"])
def test_a_loop_that_waits_runs_the_refund_once_it_is_approved(shop, name):
    loop, options = LOOPS[name]
    shop.onus.run("reviewer", "add", "dana", "--key", "dana.key")

    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            shop.run, loop, [200], stream=True, headers={"x-onus-review-wait": "60"}, **options
        )
        while not (reviews := json.loads(shop.onus.run("review", "list", "--json"))["reviews"]):
            assert not running.done(), running.result()
            time.sleep(0.05)
        assert shop.refunded == []
        shop.onus.run(
            "review", "approve", reviews[0]["id"], "--key", "dana.key", "--reason", "A loyal customer"
        )
        assert running.result() == ([200], "Done.")
    assert shop.onus.audit()["ok"]


def test_a_stored_response_gets_an_output_for_each_call(shop):
    loop, options = LOOPS["agents-responses"]

    assert shop.run(loop, [500, 40], stream=False, auto_previous_response_id=True, **options) == (
        [40],
        "Done.",
    )
    assert shop.provider.last["previous_response_id"] == "resp_2"
    assert [item["call_id"] for item in shop.provider.last["input"]] == ["call_500", "call_40"]


def test_openais_stream_helpers_add_up_the_calls_that_were_released(shop):
    client = shop.openai(openai.OpenAI)

    shop.provider.amounts = [500, 40]
    with client.responses.stream(model="openai", input="Refund me.") as stream:
        snapshots = [it.snapshot for it in stream if it.type == "response.function_call_arguments.delta"]
        notice, call = stream.get_final_response().output
    assert snapshots == [call.arguments] == ['{"amount": 40}']
    assert "was refused" in notice.content[0].text

    shop.provider.amounts = [500, 40]
    with client.chat.completions.stream(
        model="openai", messages=[{"role": "user", "content": "Hi"}]
    ) as stream:
        message = stream.get_final_completion().choices[0].message
    assert (message.role, [it.function.arguments for it in message.tool_calls]) == (
        "assistant",
        ['{"amount": 40}'],
    )
