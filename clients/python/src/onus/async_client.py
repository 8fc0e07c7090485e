"""The client for asyncio. Each call is `Client`'s, which says what it does."""

from __future__ import annotations

from ssl import SSLContext
from typing import Any, Callable, Mapping, Sequence

from onus.client import Client, Workflow
from onus.results import AsyncDecision, AsyncEvaluation, Evaluation, Ranking
from onus.review import AsyncReview
from onus.transport import Threads


class AsyncClient:
    """Up to `concurrency` requests are under way at once, on threads of its own. It works on any event loop.

    Cancelling a call does not recall a request that has been sent, whose decision is still recorded.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60.0,
        retries: int = 3,
        tls: SSLContext | None = None,
        concurrency: int = 64,
    ) -> None:
        self._client = Client(url, token, timeout=timeout, retries=retries, tls=tls)
        self._threads = Threads(concurrency, thread_name_prefix="onus")

    async def __aenter__(self) -> AsyncClient:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends its threads, once their requests have ended."""
        self._threads.shutdown(wait=False)

    def workflow(self, domain: str | int) -> AsyncWorkflow:
        return AsyncWorkflow(self._client.workflow(domain), self._threads)

    def deployment(self, deployment: str | int) -> AsyncWorkflow:
        return AsyncWorkflow(self._client.deployment(deployment), self._threads)

    async def evaluate(
        self,
        text: str,
        sources: Sequence[str | Mapping[str, str]],
        *,
        question: str | None = None,
        domain: str | None = None,
        expectations: Sequence[Mapping[str, str]] | None = None,
        idempotency_key: str | None = None,
    ) -> AsyncEvaluation:
        return await _evaluated(
            self._threads,
            lambda: self._client.evaluate(
                text,
                sources,
                question=question,
                domain=domain,
                expectations=expectations,
                idempotency_key=idempotency_key,
            ),
        )

    async def route(
        self,
        *,
        profile: str | None = None,
        policy_ir: Sequence[Any] | None = None,
        requirements: Mapping[str, Any] | None = None,
        scope: str | None = None,
        seed: int | None = None,
        idempotency_key: str | None = None,
    ) -> Ranking:
        return await self._threads.run(
            lambda: self._client.route(
                profile=profile,
                policy_ir=policy_ir,
                requirements=requirements,
                scope=scope,
                seed=seed,
                idempotency_key=idempotency_key,
            )
        )

    async def replay(self, package_id: str, *, idempotency_key: str | None = None) -> AsyncEvaluation:
        return await _evaluated(
            self._threads, lambda: self._client.replay(package_id, idempotency_key=idempotency_key)
        )

    def review(self, review_id: str) -> AsyncReview:
        return AsyncReview(self._client.review(review_id), self._threads)

    async def package(self, package_id: str) -> bytes:
        return await self._threads.run(lambda: self._client.package(package_id))

    async def record(self, seq: int) -> dict[str, Any]:
        return await self._threads.run(lambda: self._client.record(seq))

    async def key_id(self) -> str:
        return await self._threads.run(self._client.key_id)


class AsyncWorkflow:
    """A domain or a deployment. `AsyncClient.workflow` and `AsyncClient.deployment` make one."""

    def __init__(self, workflow: Workflow, threads: Threads) -> None:
        self._workflow, self._threads = workflow, threads

    async def decide(
        self,
        text: str,
        action: str,
        actor: str | None = None,
        facts_input: Mapping[str, Any] | None = None,
        *,
        question: str | None = None,
        idempotency_key: str | None = None,
    ) -> AsyncDecision:
        made = await self._threads.run(
            lambda: self._workflow.decide(
                text, action, actor, facts_input, question=question, idempotency_key=idempotency_key
            )
        )
        review = None if made.review is None else AsyncReview(made.review, self._threads)
        return AsyncDecision(made.result, made.record, made.package_id, review)

    async def evaluate(
        self,
        text: str,
        expectations: Sequence[Mapping[str, str]] | None = None,
        *,
        question: str | None = None,
        idempotency_key: str | None = None,
    ) -> AsyncEvaluation:
        return await _evaluated(
            self._threads,
            lambda: self._workflow.evaluate(
                text, expectations, question=question, idempotency_key=idempotency_key
            ),
        )


async def _evaluated(threads: Threads, evaluate: Callable[[], Evaluation]) -> AsyncEvaluation:
    made = await threads.run(evaluate)
    review = None if made.review is None else AsyncReview(made.review, threads)
    return AsyncEvaluation(made.result, made.record, made.package_id, review, made.package)
