"""Turns every exception into one JSON shape: an RFC 9457 problem document."""

import errno
import re
from http import HTTPStatus
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import HTMLResponse, Response

from app import errors
from app.api.http.error_page import error_page
from app.api.http.replies import NO_SCRIPT_POLICY
from app.registry.refs import NAME_PATTERN, NAME_RULE, REF_PATTERN
from app.runtime.logs import log
from models.core.problems import Location, Problem, TooLarge

MEDIA_TYPE = "application/problem+json"

_MAX_ERRORS = 20
_UNION_MEMBER = re.compile(r"bool|int|float|str|constrained-\w+|[a-z-]+\[.*\]")
_PATTERNS_IN_WORDS = {
    f"^{NAME_PATTERN}$": NAME_RULE,
    f"^{REF_PATTERN}$": f"{NAME_RULE}. A version or an alias may follow, as in churn-2@3",
}
_STATUSES: dict[type[Problem], int] = {
    errors.Malformed: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    TooLarge: 413,
    errors.WrongMediaType: 415,
    errors.Busy: 429,
    errors.Damaged: 500,
    errors.Unavailable: 503,
    errors.ReadOnly: 503,
    errors.StorageFull: 507,
}


class FieldError(BaseModel):
    loc: Location = Field(description="The place in the request; positions count from 0.")
    msg: str


class ProblemRead(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable; programs may test it.")
    detail: str = Field(description="The cause and the remedy.")
    errors: list[FieldError] | None = None
    request_id: str


def error_response(
    error: Exception, path: str, request_id: str, root_path: str, *, for_browser: bool
) -> Response:
    status, problem = _classify(error, request_id)
    if for_browser and problem.code == "insufficient_scope":
        status = 401  # After a 403, a browser would go on sending the same key.
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status in (429, 503):
        headers["Retry-After"] = "1"
    if status == 401:
        # Basic makes a browser ask for the key.
        headers["WWW-Authenticate"] = 'Basic realm="Tellwhy"' if for_browser else "Bearer"
    if for_browser:
        return _page_response(status, problem, headers, request_id, root_path)
    if path.startswith("/v2"):
        body = orjson.dumps({"error": problem.message})
        return Response(body, 400 if status == 422 else status, headers, "application/json")
    parts = problem.problems if isinstance(problem, errors.InvalidFields) else [problem]
    document = ProblemRead(
        title=HTTPStatus(status).phrase,
        status=status,
        code=problem.code,
        detail=problem.message,
        errors=[FieldError(loc=p.loc, msg=p.message) for p in parts if p.loc is not None] or None,
        request_id=request_id,
    )
    return Response(document.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _page_response(
    status: int, problem: Problem, headers: dict[str, str], request_id: str, root_path: str
) -> Response:
    title, detail = HTTPStatus(status).phrase, problem.message.replace("`", "")
    if status == 401:
        cause = detail.partition(" Send Authorization")[0]
        title = "This page needs a key"
        detail = f"{cause} Reload the page, and enter a key as the password, with any user name."
    page = error_page(title, detail, f"{status} {problem.code} · request {request_id}", root_path)
    return HTMLResponse(page, status, headers | {"Content-Security-Policy": NO_SCRIPT_POLICY})


def _classify(error: BaseException, request_id: str) -> tuple[int, Problem]:
    """The HTTP status and the problem to report. An unexpected error is logged, and is a 500."""
    if isinstance(error, HTTPException) and error.__cause__:
        # FastAPI wraps whatever is raised while it reads a body.
        return _classify(error.__cause__, request_id)
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return error.status_code, Problem(code, f"{error.detail}. /docs lists every route.")
    if isinstance(error, RequestValidationError):
        error = invalid_request(list(error.errors()), skip=1)
    elif isinstance(error, ClientDisconnect):
        error = errors.Malformed("incomplete_request", "The client hung up; nothing was stored.")
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = errors.storage_full()
    if isinstance(error, Problem):
        return status_of(type(error)), error
    log.error("A request failed", exc_info=error, extra={"fields": {"request_id": request_id}})
    return 500, Problem("internal_error", "The fault is ours. The log has it under request_id.")


def status_of(kind: type[Problem]) -> int:
    return _STATUSES.get(kind, 422)


def invalid_request(details: list[Any], skip: int = 0) -> Problem:
    """One problem from pydantic's errors. `skip=1` drops FastAPI's "body" from each location."""
    reasons: dict[tuple[Any, ...], list[str]] = {}
    for detail in details[: _MAX_ERRORS * 5]:
        loc = tuple(detail["loc"][skip:] if detail["loc"][:1] == ("body",) else detail["loc"])
        if detail["type"] != "extra_forbidden":
            loc = tuple(part for part in loc if not _UNION_MEMBER.fullmatch(str(part)))
        message = _PATTERNS_IN_WORDS.get(detail.get("ctx", {}).get("pattern"), detail["msg"])
        reasons.setdefault(loc, []).append(message.removeprefix("Value error, "))
    problems = [
        Problem("invalid_request", f"{_dotted(loc)}: {', or '.join(messages)}.", list(loc))
        for loc, messages in reasons.items()
    ]
    return errors.InvalidFields(problems[:_MAX_ERRORS])


def _dotted(loc: tuple[Any, ...]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in loc)
    return "".join(parts).removeprefix(".") or "The body"
