"""`tellwhy serve` and `tellwhy worker` as real processes, and a client of the API."""

import os
import secrets
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import psutil

Value = TypeVar("Value")

ROOT = Path(__file__).resolve().parents[2]
TELLWHY = (sys.executable, "-m", "tellwhy")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def eventually(check: Callable[[], Value], seconds: float = 60) -> Value:
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still {value!r} after {seconds} s")
        time.sleep(0.02)
    return value


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Api(httpx.Client):
    """Shorthand for the calls that must succeed."""

    def ok(self, method: str, path: str, **options: Any) -> Any:
        response = self.request(method, path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def upload(self, file: Path | bytes | str, **options: Any) -> Any:
        content = file.read_bytes() if isinstance(file, Path) else file
        return self.ok("POST", "/v1/datasets", content=content, params=options)

    def job(self, algorithm: str, wait: float = 300, **body: Any) -> Any:
        """A job in whatever state, for a model with a new name unless one is given."""
        body.setdefault("model", f"m{secrets.token_hex(5)}")
        return self.ok("POST", f"/v1/{algorithm}/jobs", params={"wait": wait}, json=body)

    def finished(self, job: Any) -> Any:
        return self.ok("GET", f"/v1/jobs/{job['id']}", params={"wait": 300})

    def train(self, algorithm: str, **body: Any) -> Any:
        job = self.job(algorithm, **body)
        assert job["status"] == "succeeded", job
        return job

    def predict(self, ref: str, *rows: Any, **options: Any) -> Any:
        return self.ok("POST", f"/v1/models/{ref}/predict", json={"rows": rows, **options})

    def labels(self, ref: str, *rows: Any) -> list[Any]:
        return [prediction["label"] for prediction in self.predict(ref, *rows)["predictions"]]


class Program:
    """One `tellwhy` command. Keywords are settings: `api_key="k"` is TELLWHY_API_KEY=k."""

    def __init__(
        self, *arguments: object, command: Sequence[object] = TELLWHY, **settings: object
    ) -> None:
        self.command = [str(part) for part in (*command, *arguments)]
        self.environment = os.environ | {
            f"TELLWHY_{name.upper()}": str(value) for name, value in settings.items()
        }
        self.folder = ROOT
        self.leads_a_group = False
        self._log = tempfile.NamedTemporaryFile(prefix="tellwhy-log-")  # noqa: SIM115

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()

    @property
    def output(self) -> str:
        return Path(self._log.name).read_text()

    def launch(self) -> None:
        self.process = psutil.Popen(
            self.command,
            cwd=self.folder,
            env=self.environment,
            stdout=self._log,
            stderr=self._log,
            start_new_session=self.leads_a_group,
        )

    def start(self) -> None:
        self.launch()
        try:
            eventually(lambda: self.process.poll() is not None or self.is_ready(), 300)
        except TimeoutError:
            self.stop()
        assert self.process.poll() is None, self.output

    def is_ready(self) -> bool:
        return f'"pid":{self.process.pid}' in self.output

    def stop(self) -> None:
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(60)
            except psutil.TimeoutExpired:
                self.process.kill()
                raise

    def restart(self) -> None:
        self.stop()
        self.start()


class Server(Program):
    def __init__(
        self, *arguments: object, command: Sequence[object] = TELLWHY, **settings: object
    ) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__("serve", "--port", self.port, *arguments, command=command, **settings)
        self.api = self.client(settings.get("api_key"))

    def __exit__(self, *_: object) -> None:
        self.api.close()
        super().__exit__()

    def client(self, key: object = None) -> Api:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return Api(base_url=self.url, headers=headers, timeout=600, trust_env=False)

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return self.api.get("/health/ready").is_success
        return False
