"""Which API processes and trainers are alive, by heartbeats on the database's clock."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.registry.database import clock, upsert
from app.registry.records import ProcessRecord

SILENCE_SECONDS = 15


def beat(session: Session, process_id: str, *, is_trainer: bool) -> None:
    now = clock(session)
    session.execute(sa.delete(ProcessRecord).where(ProcessRecord.alive_until < now))
    until = now + SILENCE_SECONDS
    upsert(session, ProcessRecord, {"id": process_id}, is_trainer=is_trainer, alive_until=until)


def leave(session: Session, process_id: str) -> None:
    session.execute(sa.delete(ProcessRecord).filter_by(id=process_id))


def living(session: Session) -> sa.Select[str]:
    return sa.select(ProcessRecord.id).where(ProcessRecord.alive_until >= clock(session))


def living_trainers(session: Session) -> set[str]:
    return set(session.scalars(living(session).where(ProcessRecord.is_trainer)))
