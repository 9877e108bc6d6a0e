"""Calls the API, and turns its errors into messages and exit codes."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import typer

from app.cli.display import note

if TYPE_CHECKING:
    import httpx

REFUSED = 1
UNREACHABLE = 3


class Client:
    def __init__(self, url: str) -> None:
        import httpx  # Here, since it would double the time that `--help` takes.

        self.url = url.rstrip("/")
        self.key = os.environ.get("TELLWHY_API_KEY")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
            timeout=httpx.Timeout(None, connect=10),
        )

    def send(self, method: str, *path: object, **options: Any) -> "httpx.Response":
        """Send a request to /v1/`path`. On an error, print it and exit."""
        import httpx

        address = "/".join([self.url, "v1", *(quote(str(part), safe="@") for part in path)])
        try:
            response = self._http.request(method, address, **options)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            note(f"Cannot reach {self.url}: {error}. Run `tellwhy serve`, or give --url.")
            raise typer.Exit(UNREACHABLE) from None
        if response.is_success:
            return response
        if response.headers.get("content-type") != "application/problem+json":
            note(f"{self.url} answered {response.status_code}, and not as Tellwhy does.")
            raise typer.Exit(UNREACHABLE)
        problem = response.json()
        for message in [error["msg"] for error in problem.get("errors", ())] or [problem["detail"]]:
            note(f"Error: {message}")
        if response.status_code == 401:
            note("This command takes the key from TELLWHY_API_KEY.")
        raise typer.Exit(UNREACHABLE if response.status_code in (429, 503) else REFUSED)

    def call(self, method: str, *path: object, **options: Any) -> Any:
        """As `send`, but returns the reply's JSON."""
        response = self.send(method, *path, **options)
        return response.json() if response.content else None

    def send_file(self, file: Path, *path: object, **options: Any) -> "httpx.Response":
        with file.open("rb") as content:
            return self.send("POST", *path, files={"file": (file.name, content)}, **options)

    def list_all(self, *path: object) -> Any:
        """Every page of a list, as one page."""
        found: dict[str, Any] = {"items": [], "total": 1}
        while len(found["items"]) < found["total"]:
            paging = {"offset": len(found["items"]), "limit": 10_000}
            page = self.call("GET", *path, params=paging)
            found = {"items": found["items"] + page["items"], "total": page["total"]}
        return found
