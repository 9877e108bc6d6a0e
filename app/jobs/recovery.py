"""Periodic tasks that make sure every job ends.

DBOS can resume a workflow, but cannot tell that its trainer has died, and never runs one that was
queued under another `WORKFLOW_VERSION`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from dbos import DBOS, WorkflowStatus

from app.jobs.queue import JOB_WORKFLOW, WORKFLOW_VERSION, JobQueue, job_id_of, workflow_id_of
from app.jobs.runner import JobRunner
from app.registry import jobs
from app.registry.database import Database
from app.registry.processes import alive_trainers
from app.runtime.logs import log
from models.core.problems import Problem

MAX_RECOVERIES = 10

_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_EARLIER_VERSIONS = [str(version) for version in range(1, int(WORKFLOW_VERSION))]

_list_workflows = partial(DBOS.list_workflows, load_input=False, load_output=False)


class JobRecovery:
    def __init__(self, database: Database, runner: JobRunner, trainer_id: str) -> None:
        self._database = database
        self._queue = JobQueue(database, max_queued=0)
        self._runner = runner
        self._trainer_id = trainer_id
        self._running: list[str | None] = []
        self._seemed_dropped: set[str] = set()

    @contextmanager
    def track_workflow(self) -> Iterator[None]:
        """Wraps each workflow, to record that it is running in this process."""
        self._running.append(workflow_id := DBOS.workflow_id)
        try:
            yield
        finally:
            self._running.remove(workflow_id)

    def resume_stalled(self) -> None:
        """Resume the workflows that DBOS lists as running, but that no trainer is running."""
        pending = _list_workflows(status="PENDING", app_version=WORKFLOW_VERSION)
        self._take_over_lost(pending)
        self._resume_dropped(pending)

    def restart_outdated(self) -> None:
        """Replace the unfinished workflows of earlier versions with new ones.

        Each job starts afresh, since its partial results may have another format. If it has
        published its result, the new workflow only marks it as succeeded.
        """
        outdated = _list_workflows(status=["ENQUEUED", "PENDING"], app_version=_EARLIER_VERSIONS)
        if not outdated:
            return
        with self._database.exclusive() as session:
            trainers = alive_trainers(session)
            if any(each.status == "PENDING" and each.executor_id in trainers for each in outdated):
                return  # An older trainer is still at work, and may write more partial results.
            for job_id in (job_id_of(w.workflow_id) for w in outdated if w.name == JOB_WORKFLOW):
                # Another trainer may have restarted it already.
                if not _list_workflows(workflow_ids=[workflow_id_of(job_id)]):
                    self._queue.restart(session, job_id)
        DBOS.delete_workflows([each.workflow_id for each in outdated], delete_children=True)

    def clear_ended(self) -> None:
        """Delete the workflows that have ended, and fail any job that one left unfinished."""
        ended = _list_workflows(name=JOB_WORKFLOW, status=_ENDED, limit=500)
        for workflow in ended:
            if workflow.status != "SUCCESS":
                message = (
                    f"The job was given up: it lost its trainer {MAX_RECOVERIES} times, or its "
                    "progress could not be stored. See the trainers' logs, and send it again."
                )
                self._runner.finish(job_id_of(workflow.workflow_id), Problem("crashed", message))
        if ended:
            DBOS.delete_workflows([each.workflow_id for each in ended], delete_children=True)

    def _take_over_lost(self, pending: list[WorkflowStatus]) -> None:
        with self._database.transaction() as session:
            trainers = alive_trainers(session)
            lost = [workflow for workflow in pending if workflow.executor_id not in trainers]
            if not lost:
                return
            job_ids = [job_id_of(each.workflow_id) for each in lost if each.name == JOB_WORKFLOW]
            jobs.restart_clocks(session, job_ids)
        log.warning("Taking over the work of a lost trainer")
        DBOS.recover_workflows(list({each.executor_id for each in lost if each.executor_id}))

    def _resume_dropped(self, pending: list[WorkflowStatus]) -> None:
        """DBOS stops a workflow that it cannot record, as on a full disk, but leaves it pending."""
        dropped = {
            workflow.workflow_id: workflow.queue_name
            for workflow in pending
            if workflow.executor_id == self._trainer_id
            and workflow.workflow_id not in self._running
        }
        # One that is just starting or ending looks dropped too, but not in two checks running.
        for workflow_id in dropped.keys() & self._seemed_dropped:
            DBOS.resume_workflow(workflow_id, queue_name=dropped.pop(workflow_id))
        self._seemed_dropped = set(dropped)
