"""The trainer process: runs jobs as DBOS workflows, and large ones as shards for any trainer."""

import os
import signal
import threading
from functools import partial

from dbos import DBOS, DBOSPortableJSONSerializer

from app.jobs import steps
from app.jobs.queue import APPLICATION, JOB_WORKFLOW, JOBS_QUEUE, WORKFLOW_VERSION
from app.jobs.recovery import MAX_RECOVERIES, JobRecovery
from app.jobs.runner import JobRunner
from app.registry.database import Database
from app.registry.housekeeping import Housekeeper
from app.runtime.logs import configure_logs, log
from app.runtime.processes import ProcessPool
from app.settings import Settings

_SHARDS_QUEUE = "shares"  # The name under which existing databases have it registered.
# Each poll costs some milliseconds of CPU time, which the jobs need.
_POLL_SECONDS = {JOBS_QUEUE: 0.1, _SHARDS_QUEUE: 0.4}
_RESULT_POLL_SECONDS = 0.25
_SECONDS_TO_FREE_A_SLOT = 0.03


def run_trainer(settings: Settings, slots: int) -> None:
    """Run up to `slots` jobs at a time, until SIGTERM or SIGINT."""
    configure_logs(settings.log_level)
    stop_signals = _pipe_stop_signals()
    database = Database(settings.database_url.get_secret_value())
    children = ProcessPool(slots, settings, steps.prepare)
    children.prestart()
    runner = JobRunner(settings, database, children)
    housekeeper = Housekeeper(database, is_trainer=True)
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_engine": database.engine,
            "application_version": WORKFLOW_VERSION,
            "executor_id": housekeeper.process_id,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            # Jobs send no messages, and LISTEN does not work through a pooler.
            "use_listen_notify": False,
            "log_level": "WARNING",
        }
    )
    recovery = JobRecovery(database, runner, housekeeper.process_id)
    _register_workflows(runner, recovery)
    housekeeper.start()
    DBOS.launch()
    for task in (recovery.resume_stalled, recovery.restart_outdated, recovery.clear_ended):
        housekeeper.add_periodic_task(task)
    for queue, poll_seconds in _POLL_SECONDS.items():
        DBOS.register_queue(
            queue,
            worker_concurrency=slots,
            polling_interval_sec=poll_seconds,
            on_conflict="always_update",
        )
    fields = {"trainer": housekeeper.process_id, "pid": os.getpid(), "slots": slots}
    log.info("The trainer is ready", extra={"fields": fields})
    os.read(stop_signals, 1)
    runner.not_stopping.clear()
    children.close()
    housekeeper.stop()
    # Interrupted steps block for ever (see `JobRunner`), so their threads cannot be joined.
    os._exit(0)


def _pipe_stop_signals() -> int:
    """A file descriptor that gets a byte for each SIGTERM or SIGINT.

    The system may hand a signal to any thread, but Python runs handlers only in the main one, and
    does not wake it for that. So a main thread that waited for a handler could wait for ever.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    return reader


def _register_workflows(runner: JobRunner, recovery: JobRecovery) -> None:
    run_step = partial(DBOS.run_step, {"name": "step"}, runner.run_step)

    @DBOS.workflow(name="shard", max_recovery_attempts=MAX_RECOVERIES)
    @recovery.track_workflow()
    def run_shard(job_id: str, shard: int, shards: int) -> None:
        run_step(steps.run_shard, job_id, shard, shards)
        _poll_soon(_SHARDS_QUEUE)

    @DBOS.workflow(name=JOB_WORKFLOW, max_recovery_attempts=MAX_RECOVERIES)
    @recovery.track_workflow()
    def run_job(job_id: str) -> None:
        if shards := run_step(steps.begin, job_id):
            handles = [
                DBOS.enqueue_workflow(_SHARDS_QUEUE, run_shard, job_id, shard, shards)
                for shard in range(shards)
            ]
            _poll_soon(_SHARDS_QUEUE)
            for handle in handles:
                handle.get_result(polling_interval_sec=_RESULT_POLL_SECONDS)
            run_step(steps.merge_shards, job_id)
        _poll_soon(JOBS_QUEUE)


def _poll_soon(queue: str) -> None:
    """Check the queue as soon as the calling workflow has ended, and not at the next poll."""
    threading.Timer(_SECONDS_TO_FREE_A_SLOT, DBOS.wake_queue, [queue]).start()
