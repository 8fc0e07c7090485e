"""The official agent loops under a tool policy, which allows a refund of 100 and lets a person allow 400.

The provider is scripted, because no model that fits a test run makes a given call every time.
"""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import agents
import anthropic
import openai
import pytest
from scripted import both_dialects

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
def shop(serve, provider, tmp_path):
    onus = serve(both_dialects(provider))
    (tmp_path / "support" / "corpus").mkdir(parents=True)
    (tmp_path / "support" / "corpus" / "refunds.md").write_text("A refund is at most 400.")
    (tmp_path / "support" / "policy.json").write_text(json.dumps(POLICY))
    onus.run("domain", "put", "support", "support")
    return Shop(onus, provider)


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
