"""What the SDKs and frameworks send beside a plain completion, and the adapters for retrieved documents."""

import asyncio
import os
import subprocess
from pathlib import Path

import anthropic
import openai
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from llama_index.core import Document as Page
from llama_index.core import SummaryIndex
from llama_index.core.llms import CompletionResponse, MockLLM
from scripted import both_dialects

from onus import AsyncClient, Client
from onus.langchain import check_answer
from onus.llama_index import acheck_response, check_response

POLICY = "Customers may return an item within 30 days."
ANSWERS = [(POLICY, "ALLOW"), ("Customers may return an item within 90 days.", "DENY")]


@pytest.fixture
def onus(serve, provider):
    return serve(both_dialects(provider), ONUS_DEFAULT_READER="none")


def test_openais_sdk_counts_and_keeps_responses(onus):
    client = openai.OpenAI(base_url=f"{onus.url}/v1", api_key=onus.token)
    made = client.responses.create(model="openai", input="Hello")

    assert client.models.retrieve("pin:openai/openai").id == "pin:openai/openai"
    assert client.responses.input_tokens.count(model="openai", input="Hello").input_tokens == 10
    assert client.responses.retrieve(made.id).output_text == "Done."
    client.responses.delete(made.id)
    with pytest.raises(openai.NotFoundError, match="this token does not have"):
        client.responses.retrieve("resp_of_another")


def test_anthropics_sdk_counts_tokens(onus):
    client = anthropic.Anthropic(base_url=onus.url, api_key=onus.token)
    asked = {"model": "anthropic", "messages": [{"role": "user", "content": "Hello"}]}

    assert client.models.retrieve("anthropic").type == "model"
    assert client.messages.count_tokens(**asked).input_tokens == 10
    assert client.beta.messages.count_tokens(**asked).input_tokens == 10


def test_what_is_not_served_is_refused_in_the_clients_own_form(onus):
    gpt = openai.OpenAI(base_url=f"{onus.url}/v1", api_key=onus.token)
    for call in [
        gpt.files.list,
        gpt.conversations.create,
        lambda: gpt.images.generate(prompt="A cat"),
        lambda: gpt.responses.compact(model="openai", input="Hello"),
        lambda: gpt.models.delete("openai"),
    ]:
        with pytest.raises(openai.APIStatusError) as refusal:
            call()
        assert refusal.value.status_code in (404, 405)
        assert refusal.value.type
        assert refusal.value.body["message"]

    with pytest.raises(anthropic.NotFoundError) as refusal:
        anthropic.Anthropic(base_url=onus.url, api_key=onus.token).messages.batches.list()
    assert refusal.value.body["error"]["type"] == "not_found_error"


def refund(amount: int) -> str:
    """Refunds an order."""


@pytest.mark.parametrize(
    ("kind", "model", "options"),
    [
        (ChatOpenAI, "openai", {}),
        (ChatOpenAI, "anthropic", {}),
        (ChatOpenAI, "openai", {"use_responses_api": True}),
        (ChatAnthropic, "anthropic", {}),
        (ChatAnthropic, "openai", {}),
    ],
)
def test_langchain_calls_a_tool_and_streams(onus, provider, kind, model, options):
    url = onus.url + "/v1" * (kind is ChatOpenAI)
    chat = kind(model=model, base_url=url, api_key=onus.token, **options).bind_tools([refund], strict=True)
    provider.amounts, asked = [40], HumanMessage("Refund me.")

    called = chat.invoke([asked])
    (call,) = called.tool_calls
    assert call["args"] == {"amount": 40}
    pieces = chat.stream([asked, called, ToolMessage("refunded", tool_call_id=call["id"])])
    assert "".join(piece.text for piece in pieces) == "Done."
    assert onus.audit()["outcomes_checked"] == 2


def test_langchain_embeds_and_counts(onus):
    options = {"model": "openai", "base_url": f"{onus.url}/v1", "api_key": onus.token}
    claude = ChatAnthropic(model="anthropic", base_url=onus.url, api_key=onus.token)

    assert OpenAIEmbeddings(check_embedding_ctx_length=False, **options).embed_query("Hello") == [0.5, 0.25]
    assert claude.get_num_tokens_from_messages([HumanMessage("Hello")]) == 10


@pytest.mark.parametrize(
    "model", ["chat openai", "chat anthropic", "responses openai", "messages anthropic", "messages openai"]
)
def test_vercels_sdk_runs_a_tool_and_streams(onus, provider, model):
    provider.amounts = [40]
    environment = os.environ | {"ONUS_URL": onus.url, "ONUS_TOKEN": onus.token}
    command = ["node", Path(__file__).parent / "vercel" / "agent.js", *model.split()]

    assert subprocess.check_output(command, env=environment, text=True) == "refunded 40\nDone.\nDone.\n"
    assert onus.audit()["outcomes_checked"] == 3


@pytest.mark.parametrize(("answer", "decision"), ANSWERS)
def test_a_langchain_answer_is_checked_against_what_was_retrieved(onus, answer, decision):
    documents = [Document(text, metadata={"source": "terms.pdf"}) for text in ["We ship on Mondays.", POLICY]]
    chain = (
        RunnablePassthrough.assign(context=lambda _: documents).assign(answer=lambda _: AIMessage(answer))
    ) | check_answer(Client(onus.url, onus.token))

    for output in [chain.invoke({"input": "Can I return it?"}), asyncio.run(chain.ainvoke({}))]:
        assert output["onus"].decision == decision
        assert b"terms.pdf" in output["onus"].package
    assert onus.audit()["ok"]


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(("answer", "decision"), ANSWERS)
def test_a_llama_index_response_is_checked_against_its_nodes(onus, answer, decision, streaming):
    class Model(MockLLM):
        def complete(self, *_, **__):
            return CompletionResponse(text=answer)

        def stream_complete(self, *_, **__):
            yield CompletionResponse(text=answer, delta=answer)

    index = SummaryIndex([Page(text=POLICY, metadata={"file_name": "terms.pdf"})])
    engine = index.as_query_engine(llm=Model(), streaming=streaming)

    async def awaited():
        async with AsyncClient(onus.url, onus.token) as client:
            return await acheck_response(client, await engine.aquery("Can I return it?"))

    assert check_response(Client(onus.url, onus.token), engine.query("Can I return it?")).decision == decision
    assert asyncio.run(awaited()).decision == decision
