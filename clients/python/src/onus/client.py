"""The three decisions, from a server."""

from __future__ import annotations

import json
import os
from ssl import SSLContext
from typing import Any, Mapping, Sequence
from urllib.parse import quote

from onus.results import Decision, Evaluation, Ranking, Record
from onus.review import Review
from onus.transport import Reply, Transport


class Client:
    """One server and one token, which default to ONUS_URL and ONUS_TOKEN. Threads may share it.

    A request that gets no answer, or a passing fault, is sent up to `retries` more times under one
    idempotency key. Give your own key to make a retry safe across restarts of your process.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60.0,
        retries: int = 3,
        tls: SSLContext | None = None,
    ) -> None:
        url = os.environ.get("ONUS_URL", "http://127.0.0.1:8080") if url is None else url
        token = os.environ.get("ONUS_TOKEN", "") if token is None else token
        self._transport = Transport(url.strip(), token.strip(), timeout, retries, tls)

    def workflow(self, domain: str | int) -> Workflow:
        """Decides on a stored domain, as it stands at each call."""
        return Workflow(self._transport, f"/api/domains/{_segment(domain)}", "adjudication-runs")

    def deployment(self, deployment: str | int) -> Workflow:
        """Decides through a deployed frozen package."""
        return Workflow(self._transport, f"/api/deployments/{_segment(deployment)}", "verify")

    def evaluate(
        self,
        text: str,
        sources: Sequence[str | Mapping[str, str]],
        *,
        question: str | None = None,
        domain: str | None = None,
        expectations: Sequence[Mapping[str, str]] | None = None,
        idempotency_key: str | None = None,
    ) -> Evaluation:
        """Checks `text` against passages, each a text or `{name, text}`, under the policy of `domain`."""
        body = {"text": text, "sources": sources, "domain": domain, "expectations": expectations}
        body.update(_asked(question))
        return _evaluation(self._transport, self._transport.send("/api/evaluate", body, idempotency_key))

    def route(
        self,
        *,
        profile: str | None = None,
        policy_ir: Sequence[Any] | None = None,
        requirements: Mapping[str, Any] | None = None,
        scope: str | None = None,
        seed: int | None = None,
        idempotency_key: str | None = None,
    ) -> Ranking:
        """Ranks the server's routes by a profile or a term, and calls none of them."""
        term = None if policy_ir is None else json.dumps(policy_ir)
        body = {"profile": profile, "policy_ir": term, "requirements": requirements}
        reply = self._transport.send("/api/route", {**body, "scope": scope, "seed": seed}, idempotency_key)
        return Ranking(json.loads(reply.body), _record(reply))

    def replay(self, package_id: str, *, idempotency_key: str | None = None) -> Evaluation:
        """Evaluates a package's text again. The new package holds the comparison."""
        path = f"/api/evidence-packages/{_segment(package_id)}/replay"
        return _evaluation(self._transport, self._transport.send(path, {}, idempotency_key))

    def review(self, review_id: str) -> Review:
        """A review that this token opened, perhaps before your process was restarted."""
        return Review(self._transport, review_id)

    def package(self, package_id: str) -> bytes:
        """An evidence package, as it was signed."""
        return self._transport.send(f"/api/evidence-packages/{_segment(package_id)}").body

    def record(self, seq: int) -> dict[str, Any]:
        """The payload of a record: for a decision, its `request` and its `result`. Empty once purged."""
        return json.loads(self._transport.send(f"/api/records/{seq:d}").body)["payload"] or {}

    def key_id(self) -> str:
        """The id of the key that signs packages now, or of its root. To pin it, get it once and keep it."""
        return str(json.loads(self._transport.send("/api/evidence/public-key").body)["key_id"])


class Workflow:
    """A domain or a deployment. `Client.workflow` and `Client.deployment` make one."""

    def __init__(self, transport: Transport, path: str, evaluation_route: str) -> None:
        self._transport, self._path, self._evaluation_route = transport, path, evaluation_route

    def decide(
        self,
        text: str,
        action: str,
        actor: str | None = None,
        facts_input: Mapping[str, Any] | None = None,
        *,
        question: str | None = None,
        idempotency_key: str | None = None,
    ) -> Decision:
        """Decides whether `actor` may take `action` on the evidence of `text`. DENY is no exception."""
        body = {
            "text": text,
            "action": action,
            "actor": actor,
            "facts_input": facts_input,
            **_asked(question),
        }
        reply = self._transport.send(f"{self._path}/decide", body, idempotency_key)
        result = json.loads(reply.body)
        return Decision(result, _record(reply), result["package_id"], _review(self._transport, reply))

    def evaluate(
        self,
        text: str,
        expectations: Sequence[Mapping[str, str]] | None = None,
        *,
        question: str | None = None,
        idempotency_key: str | None = None,
    ) -> Evaluation:
        """Checks the claims of `text` against the domain's sources."""
        body = {"candidate_text": text, "expectations": expectations, **_asked(question)}
        reply = self._transport.send(f"{self._path}/{self._evaluation_route}", body, idempotency_key)
        return _evaluation(self._transport, reply)


def _asked(question: str | None) -> dict[str, str]:
    return {} if question is None else {"question": question}


def _segment(name: str | int) -> str:
    return quote(str(name), safe="")


def _record(reply: Reply) -> Record:
    return Record(int(reply.headers["onus-record-seq"]), reply.headers["onus-record-hash"])


def _review(transport: Transport, reply: Reply) -> Review | None:
    review_id = reply.headers.get("onus-review")
    return None if review_id is None else Review(transport, review_id)


def _evaluation(transport: Transport, reply: Reply) -> Evaluation:
    package, review = json.loads(reply.body), _review(transport, reply)
    return Evaluation(package["result"], _record(reply), package["package_id"], review, reply.body)
