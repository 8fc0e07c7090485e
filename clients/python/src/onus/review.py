"""A review, from the side of the caller that opened it."""

from __future__ import annotations

import json
import math
import time
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from onus.transport import OnusError, Transport

# Under the time after which proxies usually drop a silent connection.
_WAIT_AT_ONCE = 25


@dataclass(frozen=True)
class Standing:
    """How far a review has come. `result` has its `opinions`, `expires_at`, `arguments` and `record`."""

    state: Literal["open", "approved", "rejected", "expired"]
    result: dict[str, Any]

    def __bool__(self) -> bool:
        """So that `if review.wait()` does not let a rejection through."""
        return self.state == "approved"


@dataclass(frozen=True)
class Clearance:
    """Whether this caller may now carry the action out, once, and if not, why."""

    allowed: bool
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.allowed


class Review:
    """`Client.review` makes one, and a REVIEW that opened one has it as its `review`."""

    def __init__(self, transport: Transport, review_id: str) -> None:
        self.id = review_id
        self._transport, self._path = transport, f"/api/reviews/{quote(review_id, safe='')}"

    def __repr__(self) -> str:
        return f"Review({self.id!r})"

    def poll(self) -> Standing:
        """The review as it is now."""
        return self.wait(0)

    def wait(self, timeout: float | None = None) -> Standing:
        """The review once it is settled or has expired, or else as it is after `timeout` seconds."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        # The server must answer before the transport gives up on it.
        longest = min(_WAIT_AT_ONCE, int(self._transport.timeout / 2))
        while True:
            seconds = int(min(longest, max(0.0, deadline - time.monotonic())))
            result = json.loads(self._transport.send(f"{self._path}?wait={seconds}").body)
            left = deadline - time.monotonic()
            if result["state"] != "open" or left <= 0:
                return Standing(result["state"], result)
            if seconds == 0:
                time.sleep(min(left, 0.25))

    def use(self) -> Clearance:
        """Uses the approval. Only one call is ever allowed, and none if the answer to that one is lost."""
        try:
            self._transport.send(f"{self._path}/execution", {})
        except OnusError as error:
            if error.status != 409:
                raise
            return Clearance(False, error.detail)
        return Clearance(True)

    def report(self, status: Literal["ok", "error", "unknown"]) -> None:
        """Records what came of the action, once, after `use` allowed it."""
        self._transport.send(f"{self._path}/result", {"status": status})
