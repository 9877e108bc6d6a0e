"""Sends requests, retries them, and turns error replies into exceptions."""

import os
import time
from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Any
from urllib.parse import quote

from tellwhy.errors import Busy, Refused, TellwhyError, Unreachable
from tellwhy.values import json_bytes

if TYPE_CHECKING:
    import httpx

_PAGE_SIZE = 10_000
_LEAST_PAUSE_SECONDS = 0.1
_LONGEST_BACKOFF_SECONDS = 5
_RETRIED_STATUSES = (429, 502, 503, 504)


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float | None, retry_seconds: float):
        import httpx  # Here, since it would double the time that `tellwhy --help` takes.

        self.url, self.retry_seconds = url.rstrip("/"), retry_seconds
        key = (key or "").strip()
        if not key.isprintable():
            raise Refused("unauthorized", "The key holds a line break or a control character.")
        self._has_answered = False
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key}".encode()} if key else None,  # type: ignore[arg-type]
            timeout=httpx.Timeout(timeout, connect=10),
        )

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, *path: object, **options: Any) -> Any:
        """As `send`, but returns the reply's JSON."""
        response = self.send(method, *path, **options)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise self._foreign_reply(response) from None

    def list_all(self, *path: object, query: Mapping[str, Any] | None = None) -> list[Any]:
        """The items of every page of a list."""
        items: list[Any] = []
        while True:
            paging = {"offset": len(items), "limit": _PAGE_SIZE}
            page = self.call("GET", *path, query={**(query or {}), **paging})
            items += page["items"]
            if len(items) >= page["total"] or not page["items"]:
                return items

    def start_job(self, *path: object, body: Mapping[str, Any]) -> Any:
        """Every attempt carries the same idempotency key, so there is one job at most."""
        headers = {"Idempotency-Key": os.urandom(16).hex()}
        return self.call("POST", *path, body=body, headers=headers)

    def send(
        self,
        method: str,
        *path: object,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        file: tuple[str, IO[bytes]] | None = None,
        headers: Mapping[str, str] | None = None,
        into: IO[bytes] | None = None,
        repeatable: bool = True,
    ) -> "httpx.Response":
        """Send JSON or a named file to /v1/`path`. The reply's body goes `into` a file, if given.

        A request that is not `repeatable` is retried only when it is known to have had no effect.
        """
        import httpx

        address = "/".join([self.url, "v1", *map(_path_segment, path)])
        options: dict[str, Any] = {
            "params": {name: value for name, value in (query or {}).items() if value is not None},
            "files": file and {"file": file},
            "headers": dict(headers or {}),
        }
        if body is not None:
            options["content"] = json_bytes(body)
            options["headers"]["Content-Type"] = "application/json"
        deadline, backoff = None, _LEAST_PAUSE_SECONDS
        while True:
            try:
                response = self._attempt(method, address, options, into)
            except (httpx.RequestError, httpx.InvalidURL) as cause:
                message = f"Cannot reach {self.url}: {str(cause).rstrip('.')}."
                error: TellwhyError = Unreachable(
                    "unreachable", f"{message} Run `tellwhy serve`, or give its URL."
                )
                # A service that has answered before may be restarting; a wrong URL fails at once.
                is_cut = isinstance(cause, httpx.NetworkError | httpx.RemoteProtocolError)
                may_retry, pause = is_cut and repeatable and self._has_answered, backoff
            else:
                if response.is_success:
                    return response
                error, pause = self._error(response), _retry_after(response) or backoff
                had_no_effect = error.status == 429 or error.code == "starting"
                may_retry = had_no_effect or (repeatable and error.status in _RETRIED_STATUSES)
            deadline = deadline or time.monotonic() + self.retry_seconds
            if not may_retry or time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)
            backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)

    def _attempt(
        self, method: str, address: str, options: dict[str, Any], into: IO[bytes] | None
    ) -> "httpx.Response":
        with self._http.stream(method, address, **options) as response:
            self._has_answered = True
            if into is None or not response.is_success:
                response.read()
                return response
            into.seek(0)
            into.truncate()
            into.writelines(response.iter_bytes())
            into.seek(0)
            return response

    def _error(self, response: "httpx.Response") -> TellwhyError:
        if response.headers.get("content-type") != "application/problem+json":
            return self._foreign_reply(response)
        try:
            problem = response.json()
            code, message = problem["code"], problem["detail"]
        except (ValueError, KeyError):
            return self._foreign_reply(response)
        status = response.status_code
        kind = Busy if status in (429, 503) else Refused
        error = kind(code, message, status, problem.get("errors", ()), problem.get("request_id"))
        if status == 401:
            error.add_note("Give it as Client(url, key), or in TELLWHY_API_KEY.")
        return error

    def _foreign_reply(self, response: "httpx.Response") -> Unreachable:
        message = f"{self.url} answered {response.status_code}, and not as Tellwhy does."
        advice = "Check the URL, and any proxy in front of the service."
        return Unreachable("foreign_reply", f"{message} {advice}", response.status_code)


def _path_segment(part: object) -> str:
    """A name must not lead to another route: deleting the alias `..` would delete its model."""
    text = str(part)
    if "/" in text or not text.strip("."):
        raise Refused("invalid_request", f"{text!r} is not a name or an id.")
    return quote(text, safe="@")


def _retry_after(response: "httpx.Response") -> float | None:
    """The seconds that the reply asks for, as a number or as a date."""
    from email.utils import mktime_tz, parsedate_tz

    asked = response.headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    moment = parsedate_tz(asked)
    return max(mktime_tz(moment) - time.time(), 0) if moment else None
