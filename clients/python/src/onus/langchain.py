"""A LangChain step that checks an answer against the documents that were retrieved for it."""

from __future__ import annotations

from typing import Any, Mapping

from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import Runnable, RunnableLambda

from onus.client import Client
from onus.retrieved import as_sources

# As `create_retrieval_chain`, `RetrievalQA` and LangChain's own guides name them.
_ANSWER = ("answer", "result", "output")
_DOCUMENTS = ("context", "source_documents", "documents", "docs")
_QUESTION = ("input", "question", "query")


def check_answer(client: Client, *, domain: str | None = None) -> Runnable[Mapping[str, Any], dict[str, Any]]:
    """Passes a chain's output on, with its `Evaluation` under `domain`'s policy as `onus`."""

    def check(output: Mapping[str, Any]) -> dict[str, Any]:
        answer, documents, question = (_first(output, names) for names in (_ANSWER, _DOCUMENTS, _QUESTION))
        if answer is None or not isinstance(documents, (list, tuple)):
            raise ValueError(
                f"expected an answer under one of {_ANSWER}, and a list under one of {_DOCUMENTS}"
            )
        texts = ((it.page_content, it.metadata) if isinstance(it, Document) else (it, {}) for it in documents)
        asked = question if isinstance(question, str) else None
        evaluation = client.evaluate(
            StrOutputParser().invoke(answer), as_sources(texts), question=asked, domain=domain
        )
        return {**output, "onus": evaluation}

    return RunnableLambda(check, name="onus")


def _first(output: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((output[name] for name in names if name in output), None)
