"""A job's steps, as they run in a child process. The trainer itself never loads the algorithms.

A small job is done in `begin`. A large one is split into shards, which any trainer may run, and
`merge_shards` then makes its result. Each step is idempotent.
"""

from typing import TYPE_CHECKING

from app.registry.database import Database
from app.registry.lookup import by_id
from app.registry.processes import alive_trainers
from app.registry.records import JobKind, JobRecord

if TYPE_CHECKING:
    from app.training.work import Work

_SHARDS_PER_TRAINER = 4


def prepare() -> None:
    """Load the libraries and kernels, before the first job needs them."""
    from app.datasets.in_child import warm_up_reading
    from app.training import evaluate, fit, score  # noqa: F401
    from models.warm_up import warm_up

    warm_up()
    warm_up_reading()


def begin(database: Database, job_id: str) -> int:
    """Do the whole job and return 0, or return the number of shards to split it into."""
    work = _work(database, job_id)
    with database.transaction() as session:
        trainers = len(alive_trainers(session))
    if work.job.result is None:
        if trainers > 1 and work.is_worth_spreading:
            return min(work.piece_count, trainers * _SHARDS_PER_TRAINER)
        work.do_whole()
    work.finish()
    return 0


def run_shard(database: Database, job_id: str, shard: int, shards: int) -> None:
    work = _work(database, job_id)
    # Neighbouring pieces are one fold's candidates, so runs of them cost much the same.
    start, end = (work.piece_count * edge // shards for edge in (shard, shard + 1))
    work.do_pieces(range(start, end))


def merge_shards(database: Database, job_id: str) -> None:
    work = _work(database, job_id)
    if work.job.result is None:
        work.join_pieces()
    work.finish()


def _work(database: Database, job_id: str) -> "Work":
    from app.training.evaluate import EvaluationWork
    from app.training.fit import TrainingWork
    from app.training.score import ScoringWork

    kinds: dict[JobKind, type[Work]] = {
        "training": TrainingWork,
        "evaluation": EvaluationWork,
        "scoring": ScoringWork,
    }
    with database.transaction() as session:
        job = by_id(session, JobRecord, job_id)
    return kinds[job.kind](database, job)
