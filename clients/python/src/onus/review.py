"""A review, from the side of the caller that opened it."""

from __future__ import annotations

import asyncio
import json
import math
import time
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from onus.transport import OnusError, Threads, Transport

# Under the time after which proxies usually drop a silent connection.
_WAIT_AT_ONCE = 25
_POLL_SECONDS = 0.5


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


class AsyncReview:
    """A `Review` whose calls are awaited."""

    def __init__(self, review: Review, threads: Threads) -> None:
        self.id, self._review, self._threads = review.id, review, threads

    def __repr__(self) -> str:
        return f"AsyncReview({self.id!r})"

    async def poll(self) -> Standing:
        return await self._threads.run(self._review.poll)

    async def wait(self, timeout: float | None = None) -> Standing:
        """It asks again and again, so that a long wait holds no thread and can be cancelled."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (standing := await self.poll()).state == "open" and (left := deadline - time.monotonic()) > 0:
            await asyncio.sleep(min(left, _POLL_SECONDS))
        return standing

    async def use(self) -> Clearance:
        return await self._threads.run(self._review.use)

    async def report(self, status: Literal["ok", "error", "unknown"]) -> None:
        await self._threads.run(lambda: self._review.report(status))
