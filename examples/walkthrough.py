"""What the walk-throughs share: their arguments, and their calls to the service."""

import argparse
import os
from pathlib import Path
from typing import Any

import httpx

_KEY = os.environ.get("TELLWHY_API_KEY")

client = httpx.Client(
    base_url=os.environ.get("TELLWHY_URL", "http://127.0.0.1:8000"),
    headers={"Authorization": f"Bearer {_KEY}"} if _KEY else {},
    timeout=None,
)


def own_file(description: str | None) -> bytes | None:
    """The file that was named on the command line, if any."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", nargs="?", type=Path, help="your own data")
    path = parser.parse_args().file
    return path.read_bytes() if path else None


def call(method: str, path: str, **options: Any) -> Any:
    response = client.request(method, f"/v1{path}", **options)
    if response.is_error:
        raise SystemExit(response.json()["detail"])
    return response.json()


def train(algorithm: str, **request: Any) -> tuple[str, Any]:
    """A reference to the new version, and its evaluation."""
    job = call("POST", f"/{algorithm}/jobs", params={"wait": 3600}, json=request)
    if job["error"]:
        raise SystemExit(job["error"]["message"])
    return f"{job['model']}@{job['version']}", job["evaluation"]


def first_row(dataset: Any) -> Any:
    return call("GET", f"/datasets/{dataset['id']}/rows", params={"limit": 1})["rows"][0]


def predict(ref: str, row: Any) -> Any:
    reply = call("POST", f"/models/{ref}/predict", json={"rows": [row], "explain": True})
    return reply["predictions"][0]
