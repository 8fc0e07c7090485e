"""Requests to a server, retried without ever recording a decision twice."""

from __future__ import annotations

import asyncio
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from ssl import SSLContext
from typing import Any, Callable, NamedTuple, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

_PASSING_FAULTS = {408, 502, 503, 504}
_LONGEST_WAIT = 8.0
_Result = TypeVar("_Result")


class OnusError(Exception):
    """No decision was given. Treat it as DENY.

    `status` is the HTTP status, or None if the server did not answer.
    """

    def __init__(self, status: int | None, detail: str) -> None:
        super().__init__(status, detail)
        self.status = status
        self.detail = detail

    def __str__(self) -> str:
        return self.detail if self.status is None else f"{self.status}: {self.detail}"


class Reply(NamedTuple):
    body: bytes
    headers: dict[str, str]


class _NoRedirects(HTTPRedirectHandler):
    """urllib would take the token along to the other host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Transport:
    def __init__(self, url: str, token: str, timeout: float, retries: int, tls: SSLContext | None) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("the server's URL must start with http:// or https://")
        # Otherwise the error about the header would quote the token.
        if not (token.isascii() and token.isprintable() and token):
            raise ValueError("give a token, or set ONUS_TOKEN; `onus token create` makes one")
        self._url, self._token, self.timeout, self._retries = url.rstrip("/"), token, timeout, retries
        self._opener = build_opener(_NoRedirects, HTTPSHandler(context=tls))

    def send(self, path: str, body: dict[str, Any] | None = None, key: str | None = None) -> Reply:
        """Posts `body` without its null members, or else gets `path`. Every try has the same `key`."""
        request = Request(self._url + path, headers={"Authorization": f"Bearer {self._token}"})
        if body is not None:
            given = {name: value for name, value in body.items() if value is not None}
            request.data = json.dumps(given, allow_nan=False).encode()
            request.add_header("Content-Type", "application/json")
            request.add_header("Idempotency-Key", uuid.uuid4().hex if key is None else key)
        for tries in range(self._retries):
            try:
                return self._once(request)
            except OnusError as error:
                if error.status is not None and error.status not in _PASSING_FAULTS:
                    raise
            time.sleep(min(2.0**tries, _LONGEST_WAIT))
        return self._once(request)

    def _once(self, request: Request) -> Reply:
        try:
            with self._opener.open(request, timeout=self.timeout) as response:
                return Reply(response.read(), {name.lower(): text for name, text in response.getheaders()})
        except HTTPError as error:
            with error:
                is_problem = error.headers.get_content_type() == "application/problem+json"
                detail = json.load(error)["detail"] if is_problem else error.reason
            raise OnusError(error.code, detail) from None
        except (OSError, HTTPException) as error:
            raise OnusError(None, f"no answer from {request.host}: {error}") from error


class Threads(ThreadPoolExecutor):
    """Where an async client's requests wait, so that they keep nothing from the loop's own executor."""

    async def run(self, request: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self, request)
