"""Starts the service's processes."""

import gc
import multiprocessing.connection
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from app.registry import keys
from app.registry.database import Database, invalidate_caches
from app.runtime.logs import configure_logs, log
from app.runtime.processes import exit_with_parent, start_process
from app.runtime.scratch import scratch_folder
from app.settings import Settings
from models.core.problems import Problem

_DRAIN_SECONDS = 30
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_RESTART_PAUSE_SECONDS = 1


def serve(settings: Settings, *, host: str, port: int, workers: int, trainers: int) -> None:
    _exit_on_signals()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with _listen(host, port) as listener, scratch_folder() as scratch, ExitStack() as stack:
        from app.api.http.access import is_loopback
        from models.core.compute.kernel import CACHE_ROOT

        is_exposed = not is_loopback(host)
        database = _migrate_and_compile(settings)
        _make_first_key(settings, database, is_exposed=is_exposed)
        database.engine.dispose()
        stack.callback(database.checkpoint_wal)
        if workers > 1:
            # Not in the temporary folder: the counts would be lost for good if it were cleaned.
            shared = scratch_folder(CACHE_ROOT, f"metrics-{socket.gethostname()}-")
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(stack.enter_context(shared))
        address = f"[{host}]" if ":" in host else host
        docs = f"http://{address}:{port}{settings.root_path}/docs"
        print(f"Tellwhy's docs are at {docs}", file=sys.stderr, flush=True)
        with _embedded_trainer(settings, trainers):
            config = uvicorn.Config(
                partial(_api_process, settings, scratch, is_exposed),
                factory=True,
                workers=workers,
                http="app.api.http.connection:BufferedHttpProtocol",
                ws="none",
                access_log=False,
                log_config=None,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_DRAIN_SECONDS,
                timeout_worker_healthcheck=60,
            )
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                Multiprocess(config, [listener]).run()


def run_worker(settings: Settings, *, trainers: int) -> None:
    from app.jobs.trainer import run_trainer

    _exit_on_signals()
    _migrate_and_compile(settings).engine.dispose()
    run_trainer(settings, trainers)


def _exit_on_signals() -> None:
    # uvicorn raises the signal again once it has drained; exiting this way runs the clean-ups.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())


def _listen(host: str, port: int) -> socket.socket:
    """Open the port first, so that one in use is reported at once and early requests queue."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        message = f"Cannot listen: {error.strerror}. Choose another --port or --host."
        raise Problem("cannot_listen", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _migrate_and_compile(settings: Settings) -> Database:
    from app.registry.schema import migrate
    from app.runtime.compiling import compile_kernels

    configure_logs(settings.log_level)
    database = Database(settings.database_url.get_secret_value())
    migrate(database)
    compile_kernels()
    return database


def _make_first_key(settings: Settings, database: Database, *, is_exposed: bool) -> None:
    """Print a new admin key, if the service needs keys and has no admin key."""
    if settings.api_key:
        return
    with database.exclusive() as session:
        needs_keys = is_exposed or keys.scopes_by_hash(session)
        if key := keys.ensure_admin_key(session) if needs_keys else None:
            invalidate_caches(session)
    if key:
        print(f"This admin key is shown once; keep it safe: {key}", flush=True)


def _api_process(settings: Settings, scratch: Path, is_exposed: bool) -> ASGIApp:
    from app.main import create_app

    # Numba would load SciPy's BLAS wherever it is installed: 35 MB that no kernel uses.
    sys.modules["scipy.linalg.cython_blas"] = sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    exit_with_parent()
    configure_logs(settings.log_level)
    return create_app(settings, scratch, is_exposed=is_exposed)


def _trainer_process(settings: Settings, slots: int) -> None:
    from app.jobs.trainer import run_trainer

    try:
        run_trainer(settings, slots)
    except Problem as problem:
        log.warning(problem.message)


@contextmanager
def _embedded_trainer(settings: Settings, slots: int) -> Iterator[None]:
    """Keeps a trainer running beside the API, and starts another if it dies."""
    stopping, wake = multiprocessing.Pipe(duplex=False)

    def supervise() -> None:
        while slots and not stopping.poll():
            trainer = start_process(partial(_trainer_process, settings, slots))
            multiprocessing.connection.wait([trainer.sentinel, stopping])
            trainer.terminate()
            trainer.join(_DRAIN_SECONDS)
            trainer.kill()
            if not stopping.poll(_RESTART_PAUSE_SECONDS):
                log.warning("The trainer died; starting another")

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        wake.send(None)
        supervisor.join()
