"""What a server decided."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from onus.review import AsyncReview, Review

if TYPE_CHECKING:
    from onus.verify_evidence_package import Report

Disposition = Literal["ALLOW", "REVIEW", "DENY"]
_Review = TypeVar("_Review", Review, AsyncReview)


class Record(NamedTuple):
    """Where a decision stands in the chain. An export that lacks this hash is incomplete."""

    seq: int
    hash: str


@dataclass(frozen=True)
class _Adjudicated(Generic[_Review]):
    result: dict[str, Any]
    record: Record
    package_id: str
    review: _Review | None = field(compare=False)

    @property
    def decision(self) -> Disposition:
        decision: Disposition = self.result["decision"]
        return decision

    @property
    def allowed(self) -> bool:
        return self.decision == "ALLOW"

    def __bool__(self) -> bool:
        """So that `if wf.decide(...)` does not let a DENY through."""
        return self.allowed


@dataclass(frozen=True)
class Decision(_Adjudicated[Review]):
    """Whether an action may go ahead. `result` has `evidence`, `authority`, `reasons`, `computed_facts`."""


@dataclass(frozen=True)
class _Evaluated(_Adjudicated[_Review]):
    package: bytes = field(repr=False)

    def verify(self, pin_key: str | None = None) -> Report:
        """Checks the package offline. Without a pin, anyone may have issued it."""
        # Imported here, or `python -m onus.verify_evidence_package` would load it twice.
        from onus.verify_evidence_package import verify_package

        return verify_package(self.package, pin_key)


@dataclass(frozen=True)
class Evaluation(_Evaluated[Review]):
    """Whether the sources support a text. `result` has its `claims`; `package` is the signed file."""


@dataclass(frozen=True)
class AsyncDecision(_Adjudicated[AsyncReview]):
    """A `Decision` whose review is awaited."""


@dataclass(frozen=True)
class AsyncEvaluation(_Evaluated[AsyncReview]):
    """An `Evaluation` whose review is awaited."""


@dataclass(frozen=True)
class Ranking:
    """The routes that may serve a request. `result` has those `ranked` and those `rejected`."""

    result: dict[str, Any]
    record: Record
