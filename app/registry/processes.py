"""Which API processes and trainers are alive, by heartbeats on the database's clock."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.registry.database import database_time, upsert
from app.registry.records import ProcessRecord

_HEARTBEAT_TIMEOUT_SECONDS = 15


def heartbeat(session: Session, process_id: str, *, is_trainer: bool) -> None:
    now = database_time(session)
    session.execute(sa.delete(ProcessRecord).where(ProcessRecord.alive_until < now))
    until = now + _HEARTBEAT_TIMEOUT_SECONDS
    upsert(session, ProcessRecord, {"id": process_id}, is_trainer=is_trainer, alive_until=until)


def deregister(session: Session, process_id: str) -> None:
    session.execute(sa.delete(ProcessRecord).filter_by(id=process_id))


def alive_processes(session: Session) -> sa.Select[str]:
    return sa.select(ProcessRecord.id).where(ProcessRecord.alive_until >= database_time(session))


def alive_trainers(session: Session) -> set[str]:
    return set(session.scalars(alive_processes(session).where(ProcessRecord.is_trainer)))
