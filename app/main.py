"""Assembles one API process, for a database that is migrated already."""

import asyncio
import gc
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI

from app.api.http.access import AccessControl
from app.api.http.context import Service
from app.api.http.middleware import RequestMiddleware
from app.api.http.offload import Offloader
from app.api.openapi.service_spec import documented_app
from app.api.routes import ROUTERS
from app.api.web_app import add_web_app
from app.jobs.queue import JobQueue
from app.jobs.watcher import JobWatcher
from app.monitoring import kept
from app.monitoring.gauges import Gauges
from app.monitoring.recorder import Recorder
from app.registry.database import Database
from app.registry.housekeeping import Housekeeper
from app.runtime.compiling import samples_folder
from app.runtime.memory import share_one_heap
from app.serving.alias_cache import AliasCache
from app.serving.batching import Batcher
from app.serving.model_cache import ModelCache
from app.settings import Settings
from models.warm_up import warm_up_predicting


def create_app(settings: Settings, scratch: Path, *, is_exposed: bool) -> RequestMiddleware:
    """The ASGI application. `is_exposed` means that it listens beyond loopback."""
    share_one_heap()
    database = Database(settings.database_url.get_secret_value())
    recorder = Recorder(database, settings.monitoring_buffer_bytes)
    service = Service(
        settings=settings,
        database=database,
        alias_cache=AliasCache(database, ModelCache(database, settings, recorder.watch)),
        queue=JobQueue(database, settings.max_queued_jobs),
        job_watcher=JobWatcher(database),
        offload=Offloader(settings, scratch),
        housekeeper=Housekeeper(database, is_trainer=False),
        batcher=Batcher(),
        recorder=recorder,
        gauges=Gauges(database),
        scratch=scratch,
    )

    async def warm_up() -> None:
        await asyncio.to_thread(warm_up_predicting, samples_folder())
        # What is loaded by now is never freed, and scanning it for garbage would stall requests.
        gc.freeze()
        service.is_warm = True
        service.offload.children.prestart()

    def expire_monitoring() -> None:
        kept.expire(database, time.time() - settings.monitoring_days * 86_400)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # So that a thread which renders a large reply gives the GIL back to the event loop sooner.
        sys.setswitchinterval(0.0001)
        await service.alias_cache.renew()
        service.housekeeper.start()
        service.housekeeper.add_periodic_task(service.offload.release_memory_if_idle)
        service.housekeeper.add_periodic_task(expire_monitoring)
        recorder.start()
        background = (
            warm_up(),
            service.alias_cache.keep_renewing(),
            service.job_watcher.keep_polling(),
        )
        tasks = [*map(asyncio.create_task, background)]
        yield
        for task in tasks:
            task.cancel()
        recorder.stop()
        service.offload.children.close()
        service.housekeeper.stop()

    access = AccessControl(settings, service.alias_cache, is_exposed=is_exposed)
    app = documented_app(ROUTERS, lifespan, settings.root_path)
    add_web_app(app, settings.root_path)
    return RequestMiddleware(app, service, access, ROUTERS)
