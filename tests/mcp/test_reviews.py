"""Calls that wait for a person."""

import os
import signal
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import anyio
import pytest
from mcp import MCPError

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def held(site, client, tool="close_account"):
    """Makes a call, enters once it waits for its review, and leaves once it has ended."""
    call = SimpleNamespace(progress=[], result=None)

    async def note(*progress):
        call.progress.append(progress)

    async def make():
        with suppress(MCPError):
            call.result = await client.call_tool(tool, {"name": "Ada"}, progress_callback=note)

    async with anyio.create_task_group() as group:
        group.start_soon(make)
        await site.until(lambda: call.progress)
        yield call


def signal_proxy(site, number):
    os.kill(int((site.folder / "proxy.pid").read_text()), number)


@pytest.mark.parametrize(("transport", "mode"), [("stdio", "auto"), ("sse", "legacy")])
async def test_an_approved_call_runs_once_and_a_rejected_one_does_not(site, mode):
    async with site.client(mode=mode) as client:
        async with held(site, client) as approved:
            assert not (await client.call_tool("refund", {"amount": 1})).is_error
            assert site.open_reviews()[0]["id"] in approved.progress[0][2]
            site.settle("approve", "she asked for it")
        async with held(site, client) as rejected:
            site.settle("reject", "it is closed already")

    assert approved.result.content[0].text == "closed Ada"
    amounts = [progress for progress, _, _ in approved.progress]
    assert amounts == sorted(set(amounts))
    assert approved.progress[-1] == (amounts[-1], amounts[-1], "closing")
    assert rejected.result.is_error
    assert "it is closed already" in rejected.result.content[0].text
    assert site.ran() == ["refunded 1", "closed Ada"]


@pytest.mark.parametrize("transport", ["sse"])
async def test_a_review_that_nobody_settles_expires_as_a_refusal(site):
    site.set_policy(reviews={"expires_after": "1s"})
    async with site.client() as client:
        result = await client.call_tool("close_account", {"name": "Ada"})
    assert result.is_error
    assert "expired" in result.content[0].text
    assert (site.ran(), len(site.payloads("approval_expired"))) == ([], 1)


@pytest.mark.parametrize("transport", ["sse"])
async def test_a_review_that_nobody_waits_for_expires_too(site):
    site.set_policy(reviews={"expires_after": "1s"})
    async with site.client() as client:
        with anyio.CancelScope() as scope:
            async with held(site, client):
                scope.cancel()
        await site.until(lambda: site.payloads("approval_expired"))
    assert site.ran() == []


@pytest.mark.parametrize("transport", ["stdio"])
async def test_after_a_kill_between_approval_and_execution_the_tool_runs_once(site):
    async with site.client() as client, held(site, client):
        # Stopped, it cannot act on the approval before the kill.
        signal_proxy(site, signal.SIGSTOP)
        site.settle("approve", "she asked for it")
        signal_proxy(site, signal.SIGKILL)
    assert site.ran() == []

    async with site.client() as client:
        assert not (await client.call_tool("close_account", {"name": "Ada"})).is_error
        async with held(site, client):
            site.settle("reject", "the approval is spent")
    assert site.ran() == ["closed Ada"]


@pytest.mark.parametrize("transport", ["sse"])
async def test_after_a_kill_while_the_tool_runs_a_retry_needs_a_new_approval(site):
    site.set_policy(authority={"default": "review"})
    async with site.client() as client, held(site, client, "stall"):
        site.settle("approve", "go ahead")
        await site.until(site.ran)
        signal_proxy(site, signal.SIGKILL)

    async with site.client() as client, held(site, client, "stall"):
        site.settle("reject", "it may have run")
    assert site.ran().count("began") == 1
    assert (len(site.payloads("executed")), site.outcomes()) == (1, [])
