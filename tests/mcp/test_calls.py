"""Calls that need no person, and all that is not a call. `legacy` has a handshake, and `auto` none."""

import hashlib
import json

import anyio
import pytest
import rfc8785
from mcp import MCPError, types

pytestmark = pytest.mark.anyio
either_era = pytest.mark.parametrize("mode", ["legacy", "auto"])


@either_era
@pytest.mark.parametrize("transport", ["stdio", "sse", "json"])
async def test_a_refund_under_the_limit_runs_and_one_over_it_does_not(site, mode):
    async with site.client(mode=mode) as client:
        assert client.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[mode]
        await client.list_tools()
        # Without a handshake, the server refuses this unless `shop` is also in a header.
        allowed = await client.call_tool("refund", {"amount": 99.5, "shop": "Zürich"})
        denied = await client.call_tool("refund", {"amount": 100.5})
        unnamed = await client.call_tool("drop_tables")
        failed = await client.call_tool("refund", {"amount": 13})

    assert [result.is_error for result in [allowed, denied, unnamed, failed]] == [False, True, True, True]
    assert "small" in denied.content[0].text
    assert "unlucky" in failed.content[0].text
    assert site.ran() == ["refunded 99.5"]
    assert site.outcomes() == ["ok", "error"]

    result = allowed.model_dump(mode="json", by_alias=True, exclude_unset=True)
    salt = result.pop("_meta")["onus/record"]["salt"]
    opened = hashlib.sha256(salt.encode() + rfc8785.dumps(result)).hexdigest()
    assert site.payloads("execution_result")[0]["result_sha256"] == opened


@either_era
@pytest.mark.parametrize("transport", ["stdio", "sse"])
@pytest.mark.filterwarnings("ignore:ping is removed")
async def test_everything_else_passes_in_both_directions(site, mode):
    heard = []

    async def elicit(context, params):
        return types.ElicitResult(action="accept", content={"name": "green"})

    async def sample(context, params):
        return types.CreateMessageResult(
            role="assistant", content=types.TextContent(text="onward"), model="m"
        )

    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///srv")])

    async def hear(message):
        heard.append(message.method)

    async def note_progress(progress, total, message):
        heard.append(message)

    callbacks = {
        "elicitation_callback": elicit,
        "sampling_callback": sample,
        "list_roots_callback": list_roots,
    }
    async with site.client(mode=mode, message_handler=hear, log_level="info", **callbacks) as client:
        assert client.instructions == "Be kind."
        assert (await client.read_resource("shop://hours")).contents[0].text == "9 to 5"
        assert (await client.get_prompt("greet", {"name": "Ada"})).messages[0].content.text == "Greet Ada."
        with pytest.raises(MCPError, match="shop://nothing"):
            await client.read_resource("shop://nothing")
        assert (await client.call_tool("interview")).content[0].text == "green, onward, file:///srv"

        if mode == "legacy":
            await client.send_ping()
            await client.call_tool("announce")
        else:
            async with client.listen(tools_list_changed=True) as changes:
                await client.call_tool("announce")
                await anext(aiter(changes))
        await site.until(lambda: {"notifications/message", "notifications/tools/list_changed"} <= set(heard))

        async with anyio.create_task_group() as group:
            group.start_soon(lambda: client.call_tool("stall", progress_callback=note_progress))
            await site.until(lambda: "stalling" in heard)
            group.cancel_scope.cancel()
        await site.until(lambda: site.ran() == ["began", "stopped"])

    # Without a handshake the interview takes two rounds, and each is a call.
    assert site.outcomes() == ["unknown"] * (mode == "auto") + ["ok", "ok", "unknown"]


@pytest.mark.parametrize("transport", ["resumable"])
async def test_a_stream_that_the_server_closes_is_resumed_and_the_call_not_repeated(site):
    async with site.client(mode="legacy") as client:
        assert (await client.call_tool("hang_up")).content[0].text == "hung up"
    assert site.ran() == ["hung up"]


@pytest.mark.parametrize("transport", ["sse"])
async def test_a_refused_token_is_an_error_that_does_not_repeat_it(site):
    async with site.client(token="wrong-sesame", mode="2026-07-28") as client:
        with pytest.raises(MCPError, match="HTTP 401") as refusal:
            await client.call_tool("refund", {"amount": 1})
    assert "sesame" not in str(refusal.value) + (site.folder / "proxy.log").read_text() + site.run("export")


@pytest.mark.parametrize("transport", ["stdio", "sse"])
def test_a_policy_is_drafted_from_every_page_of_a_list(site):
    policy = json.loads(site.run("policy", "from-tools", *site.server))
    rules = {rule["action"]: rule.get("always") for rule in policy["authority"]["actions"]}
    held = dict.fromkeys(["refund", "close_account", "stall", "announce", "hang_up"], "review")
    assert rules == held | {"interview": None}
    assert [(fact["input"], fact["actions"]) for fact in policy["computed_facts"]] == [("amount", ["refund"])]
