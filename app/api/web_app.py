"""Serves the web app: the files in `app/web`, which call the API as any other client does."""

from pathlib import Path

from fastapi import FastAPI
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from app.api.http.access import WEB_FILES

_FOLDER = Path(__file__).parents[1] / "web"
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_FRAME_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'"
)
"""That of `frame.html`, which is given a report to show. It is sent with every file."""


def _headers(policy: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        # So that a browser never runs modules of two releases together.
        "Cache-Control": "no-cache",
    }


class _WebFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_headers(_FRAME_POLICY))
        return response


def add_web_app(app: FastAPI, root_path: str) -> None:
    # A known prefix is spelt out, since at `/ml`, with no slash, a relative link would lose it.
    page = (_FOLDER / "index.html").read_text("utf-8").replace('="./', f'="{root_path or "."}/')
    headers = _headers(_PAGE_POLICY)
    app.add_route("/", lambda _: HTMLResponse(page, headers=headers), include_in_schema=False)
    app.mount(WEB_FILES, _WebFiles(directory=_FOLDER))
