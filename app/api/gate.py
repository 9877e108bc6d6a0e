"""The plain ASGI layer that every request passes: its id, access, errors, metrics and log line.

Prediction routes are declared in the routers like any other, but the gate calls them directly,
since FastAPI's own dispatch would take longer than a prediction does.
"""

import logging
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from itertools import count
from time import perf_counter
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import metrics
from app.api.access import Access
from app.api.call import SCOPE_KEY, Call, Service
from app.api.problems import error_response
from app.logs import log
from app.serving.served import ServedModel

_GIVEN_ID = re.compile(rb"[\w.:-]{1,128}")
_KNOWN_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_QUIET_ROUTE = re.compile(r".*/(predict|infer|live|ready|metrics)")


class DirectRoute(APIRoute):
    """A POST route, open to every key, whose endpoint takes the request and its path's parts."""


_Direct = tuple[str, Callable[..., Awaitable[ASGIApp]], dict[str, str]]


async def _pass_on(_: Request, error: Exception) -> Any:
    raise error


class Gate:
    def __init__(
        self, app: FastAPI, service: Service, access: Access, routers: Iterable[APIRouter]
    ) -> None:
        self.app = app
        self._service = service
        self._access = access
        self._routes = [r for router in routers for r in router.routes if type(r) is DirectRoute]
        self._direct = lru_cache(4096)(self._match_direct)
        self._id_form = secrets.token_hex(6).encode() + b"-%x"
        self._ids = count()
        for kind in (Exception, HTTPException, RequestValidationError):
            app.add_exception_handler(kind, _pass_on)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = perf_counter()
        path, method, headers = scope["path"], scope["method"], dict(scope["headers"])
        call = scope[SCOPE_KEY] = Call(self._service, headers, receive)
        request_id = headers.get(b"x-request-id")
        if not request_id or not _GIVEN_ID.fullmatch(request_id):
            request_id = self._id_form % next(self._ids)
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            if not self._service.directory.is_current:
                await self._service.directory.catch_up()
            call.key_scope = self._access.scope_of(path, headers)
            if method == "POST" and (direct := self._direct(path)):
                call.route, endpoint, parts = direct
                response = await endpoint(Request(scope), **parts)
                await response(scope, receive, send_with_id)
            else:
                await self.app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise  # The server then cuts the connection, so half a download is never whole.
            for_browser = b"text/html" in headers.get(b"accept", b"")
            response = error_response(error, path, request_id.decode(), for_browser=for_browser)
            await response(scope, receive, send_with_id)
        finally:
            route = scope["route"].path if "route" in scope else call.route
            _record(method, route, status, call.served, perf_counter() - started, request_id)

    def _match_direct(self, path: str) -> _Direct | None:
        for route in self._routes:
            if match := route.path_regex.fullmatch(path):
                return route.path, route.endpoint, match.groupdict()
        return None


@lru_cache(4096)
def _instruments(method: str, route: str, status: int, *version: str) -> tuple[Any, Any, bool]:
    method = method if method in _KNOWN_METHODS else "OTHER"
    level = logging.DEBUG if status == 200 and _QUIET_ROUTE.fullmatch(route) else logging.INFO
    return (
        metrics.REQUESTS.labels(method, route, status, *version).inc,
        metrics.LATENCY.labels(route, *version).observe,
        log.isEnabledFor(level),
    )


def _record(
    method: str, route: str, status: int, served: ServedModel | None, seconds: float, name: bytes
) -> None:
    model, version = served.labels if served else ("", "")
    count_request, observe, is_logged = _instruments(method, route, status, model, version)
    count_request()
    observe(seconds)
    if is_logged:
        # The route's pattern, not the address: a path or query may hold the user's values.
        fields = {"request_id": name.decode(), "method": method, "route": route, "status": status}
        fields |= {"model": model, "version": version} if served else {}
        log.info("request", extra={"fields": fields | {"milliseconds": round(seconds * 1e3, 2)}})
