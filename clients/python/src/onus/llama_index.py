"""Checking a LlamaIndex response against the nodes that were retrieved for it."""

from __future__ import annotations

from llama_index.core.base.response.schema import AsyncStreamingResponse, Response, StreamingResponse
from llama_index.core.chat_engine.types import AgentChatResponse

from onus.async_client import AsyncClient
from onus.client import Client
from onus.results import AsyncEvaluation, Evaluation
from onus.retrieved import as_sources


def check_response(
    client: Client,
    response: Response | StreamingResponse | AgentChatResponse,
    question: str | None = None,
    *,
    domain: str | None = None,
) -> Evaluation:
    """Checks what an engine gave, under `domain`'s policy. A stream is first read to its end."""
    whole = response.get_response() if isinstance(response, StreamingResponse) else response
    return client.evaluate(whole.response or "", _sources(whole), question=question, domain=domain)


async def acheck_response(
    client: AsyncClient,
    response: Response | AsyncStreamingResponse | AgentChatResponse,
    question: str | None = None,
    *,
    domain: str | None = None,
) -> AsyncEvaluation:
    """The same, awaited."""
    whole = await response.get_response() if isinstance(response, AsyncStreamingResponse) else response
    return await client.evaluate(whole.response or "", _sources(whole), question=question, domain=domain)


def _sources(response: Response | AgentChatResponse) -> list[dict[str, str]]:
    return as_sources((scored.node.get_content(), scored.node.metadata) for scored in response.source_nodes)
