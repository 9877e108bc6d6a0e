"""Sees to it that every job ends. DBOS resumes workflows, but cannot tell which need it."""

from collections.abc import Iterator
from contextlib import contextmanager

from dbos import DBOS, WorkflowStatus

from app.jobs.queue import JOB_WORKFLOW
from app.jobs.runner import Runner
from app.registry import jobs
from app.registry.database import Database
from app.registry.processes import living_trainers
from app.runtime.logs import log
from models.core.problems import Problem

MAX_RECOVERIES = 10

_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Recovery:
    def __init__(self, database: Database, runner: Runner, trainer_id: str) -> None:
        self._database = database
        self._runner = runner
        self._trainer_id = trainer_id
        self._in_hand: list[str | None] = []
        self._seemed_dropped: set[str] = set()

    @contextmanager
    def in_hand(self) -> Iterator[None]:
        """Wraps each workflow that runs here."""
        self._in_hand.append(workflow_id := DBOS.workflow_id)
        try:
            yield
        finally:
            self._in_hand.remove(workflow_id)

    def take_over(self) -> None:
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        self._take_over_lost(pending)
        self._resume_dropped(pending)

    def clear_ended(self) -> None:
        """The job's record is the history. One that its workflow left unfinished has failed."""
        ended = DBOS.list_workflows(
            name=JOB_WORKFLOW, status=_ENDED, limit=500, load_input=False, load_output=False
        )
        for workflow in ended:
            if workflow.status != "SUCCESS":
                message = (
                    f"The job was given up: it lost its trainer {MAX_RECOVERIES} times, or its "
                    "progress could not be stored. See the trainers' logs, and send it again."
                )
                self._runner.finish(workflow.workflow_id, Problem("crashed", message))
        if ended:
            DBOS.delete_workflows([each.workflow_id for each in ended], delete_children=True)

    def _take_over_lost(self, pending: list[WorkflowStatus]) -> None:
        with self._database.transaction() as session:
            living = living_trainers(session)
            lost = [workflow for workflow in pending if workflow.executor_id not in living]
            if not lost:
                return
            jobs.restart_clocks(session, [workflow.workflow_id for workflow in lost])
        log.warning("Taking over the work of a lost trainer")
        DBOS.recover_workflows(list({each.executor_id for each in lost if each.executor_id}))

    def _resume_dropped(self, pending: list[WorkflowStatus]) -> None:
        """DBOS drops a workflow that it cannot record, as on a full disk, and leaves it ours."""
        dropped = {
            workflow.workflow_id: workflow.queue_name
            for workflow in pending
            if workflow.executor_id == self._trainer_id
            and workflow.workflow_id not in self._in_hand
        }
        # One that is only just starting or ending does not look so twice.
        for workflow_id in dropped.keys() & self._seemed_dropped:
            DBOS.resume_workflow(workflow_id, queue_name=dropped.pop(workflow_id))
        self._seemed_dropped = set(dropped)
