"""The commands that list and change models, jobs and keys."""

from typing import Annotated, Any, Literal

import typer

from app.cli import display
from app.cli.calling import REFUSED, client_or_exit
from app.cli.options import Alias, AsJson, Url
from app.cli.remedies import in_flags
from tellwhy.client import DEFAULT_URL

_JOB_FIELDS = ("id", "kind", "status", "progress", "model", "version", "created_at")


def _show(reply: Any, as_json: bool, *fields: str) -> None:
    if isinstance(reply, list):
        reply = {"items": reply, "total": len(reply)}
    if as_json:
        display.show_json(reply)
    else:
        display.show_items(reply.get("items", [reply]), *fields)


def models(
    ref: Annotated[str | None, typer.Argument(help="One model: NAME, or NAME@3.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the models, or show one with its versions."""
    fields = "version", "algorithm", "metric", "score", "aliases", "created_at"
    with client_or_exit(url) as client:
        if ref is None:
            _show(client.models(), as_json, "name", *fields)
        elif as_json:
            display.show_json(client.model(ref).card)
        else:
            model = client.model(ref)
            display.show_model(model.card)
            display.say()
            _show(client.versions(model.name), False, *fields)


def jobs(
    job_id: Annotated[str | None, typer.Argument(help="One job's id, or latest.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel that job.")] = False,
    limit: Annotated[int, typer.Option(help="How many to list.")] = 20,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs, or show or cancel one."""
    if job_id is None and cancel:
        raise typer.BadParameter("name the job to cancel.")
    with client_or_exit(url) as client:
        if job_id is None:
            page = client.connection.call("GET", "jobs", query={"limit": limit})
            _show(page, as_json, *_JOB_FIELDS)
            return
        job = client.cancel(job_id) if cancel else client.job(job_id)
    _show(job, as_json, *_JOB_FIELDS)
    display.show_warnings(job)
    if job["error"]:
        display.note(f"It failed: {in_flags(job['error']['message'])}")
        raise typer.Exit(REFUSED)


def promote(
    name: str,
    version: int,
    alias: Alias = "live",
    force: Annotated[bool, typer.Option("--force", help="Even if it breaks callers.")] = False,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Point an alias at a version."""
    with client_or_exit(url) as client:
        move = client.promote(name, version, alias=alias, force=force)
    _show(move, as_json, "name", "alias", "version", "previous")


def rollback(
    name: str, alias: Alias = "live", url: Url = DEFAULT_URL, as_json: AsJson = False
) -> None:
    """Undo an alias's last move."""
    with client_or_exit(url) as client:
        move = client.rollback(name, alias=alias)
    _show(move, as_json, "name", "alias", "version", "previous")


keys = typer.Typer(
    help="List, create and revoke API keys.", no_args_is_help=True, rich_markup_mode=None
)


@keys.command("list")
def list_keys(url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List the keys."""
    with client_or_exit(url) as client:
        _show(client.api_keys(), as_json, "id", "name", "scope", "created_at")


@keys.command()
def create(
    scope: Annotated[Literal["predict", "train", "admin"], typer.Option()] = "predict",
    name: Annotated[str | None, typer.Option(help="Who or what will use it.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Make a key, which is shown once. From then on every request needs one."""
    with client_or_exit(url) as client:
        made = client.create_key(scope, name=name)
    _show(made, as_json, "id", "scope", "key", *(["admin_key"] if made["admin_key"] else []))


@keys.command()
def revoke(key_id: str, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Revoke a key, by its id."""
    with client_or_exit(url) as client:
        client.revoke_key(key_id)
    _show({"revoked": key_id}, as_json, "revoked")
