"""The trainer process: runs jobs as DBOS workflows, and takes over those of lost trainers."""

import os
import signal
import threading
from functools import partial

from dbos import DBOS, DBOSPortableJSONSerializer

from app.children import Children, follow_parent
from app.logs import configure_logs, log
from app.registry.database import Database
from app.registry.housekeeping import Housekeeper
from app.registry.processes import living_trainers
from app.settings import Settings
from app.training import tasks
from app.training.queue import APPLICATION, JOB_WORKFLOW, JOBS_QUEUE, WORKFLOW_VERSION
from app.training.runner import Runner
from models.core.problems import Problem

_SHARES_QUEUE = "shares"
_POLL_SECONDS = 0.05
_MAX_RECOVERIES = 10
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


def run_trainer(settings: Settings, slots: int) -> None:
    """Run up to `slots` jobs at a time, until SIGTERM or SIGINT."""
    follow_parent()
    configure_logs(settings.log_level)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    database = Database(settings.database_url.get_secret_value())
    children = Children(slots, settings.log_level, tasks.prepare)
    children.keep_one_ready()
    runner = Runner(settings, database, children)
    housekeeper = Housekeeper(database, is_trainer=True)
    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": database.url_with_password,
            "system_database_engine": database.engine,
            "application_version": WORKFLOW_VERSION,
            "executor_id": housekeeper.process_id,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    _register_workflows(runner)
    housekeeper.start(partial(_take_over_lost_work, database), partial(_clear_ended, runner))
    DBOS.launch()
    for queue in (JOBS_QUEUE, _SHARES_QUEUE):
        DBOS.register_queue(
            queue,
            worker_concurrency=slots,
            polling_interval_sec=_POLL_SECONDS,
            on_conflict="always_update",
        )
    log.info("The trainer is ready", extra={"fields": {"slots": slots, "pid": os.getpid()}})
    stop.wait()
    runner.may_go_on.clear()
    children.close()
    housekeeper.stop()
    # Open steps never return, on purpose, so there are threads that cannot be joined.
    os._exit(0)


def _register_workflows(runner: Runner) -> None:
    @DBOS.workflow(name="share", max_recovery_attempts=_MAX_RECOVERIES)
    def run_share(job_id: str, share: int, shares: int) -> None:
        DBOS.run_step({"name": "do_share"}, runner.do_share, job_id, share, shares)

    @DBOS.workflow(name=JOB_WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
    def run_job(job_id: str) -> None:
        if shares := DBOS.run_step({"name": "begin"}, runner.begin, job_id):
            handles = [
                DBOS.enqueue_workflow(_SHARES_QUEUE, run_share, job_id, share, shares)
                for share in range(shares)
            ]
            for handle in handles:
                handle.get_result(polling_interval_sec=_POLL_SECONDS)
            DBOS.run_step({"name": "conclude"}, runner.conclude, job_id)


def _take_over_lost_work(database: Database) -> None:
    """DBOS does not notice a dead machine; the heartbeats do."""
    pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    with database.transaction() as session:
        lost = {workflow.executor_id for workflow in pending} - living_trainers(session)
    if lost:
        log.warning("Taking over the work of a lost trainer")
        DBOS.recover_workflows([executor for executor in lost if executor])


def _clear_ended(runner: Runner) -> None:
    """The job's record is the history. One that its workflow left unfinished has failed."""
    ended = DBOS.list_workflows(
        name=JOB_WORKFLOW, status=_ENDED, limit=500, load_input=False, load_output=False
    )
    for workflow in ended:
        if workflow.status != "SUCCESS":
            message = f"The job was given up after its trainer was lost {_MAX_RECOVERIES} times."
            runner.finish(workflow.workflow_id, Problem("crashed", message))
    if ended:
        DBOS.delete_workflows([workflow.workflow_id for workflow in ended], delete_children=True)
