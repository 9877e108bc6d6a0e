"""The commands that list and change models, jobs and keys."""

from typing import Annotated, Any, Literal

import typer

from app.cli import display
from app.cli.client import REFUSED, Client
from app.cli.options import DEFAULT_URL, Alias, AsJson, Url

_JOB_FIELDS = ("id", "kind", "status", "progress", "model", "version", "created_at")


def _show(reply: Any, as_json: bool, *fields: str) -> None:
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
    client = Client(url)
    fields = "version", "algorithm", "metric", "score", "aliases", "created_at"
    if ref is None:
        _show(client.list_all("models"), as_json, "name", *fields)
    elif as_json:
        display.show_json(client.call("GET", "models", ref))
    else:
        display.show_model(model := client.call("GET", "models", ref))
        display.say()
        _show(client.list_all("models", model["name"], "versions"), False, *fields)


def jobs(
    job_id: Annotated[str | None, typer.Argument(help="One job's id, or latest.")] = None,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel that job.")] = False,
    limit: Annotated[int, typer.Option(help="How many to list.")] = 20,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs, or show or cancel one."""
    client = Client(url)
    if job_id is None:
        if cancel:
            raise typer.BadParameter("name the job to cancel.")
        _show(client.call("GET", "jobs", params={"limit": limit}), as_json, *_JOB_FIELDS)
        return
    method, path = ("POST", [job_id, "cancel"]) if cancel else ("GET", [job_id])
    job = client.call(method, "jobs", *path)
    _show(job, as_json, *_JOB_FIELDS)
    display.show_warnings(job)
    if job["error"]:
        display.note(f"It failed: {job['error']['message']}")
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
    body = {"version": version, "force": force}
    move = Client(url).call("PUT", "models", name, "aliases", alias, json=body)
    _show(move, as_json, "name", "alias", "version", "previous")


def rollback(
    name: str, alias: Alias = "live", url: Url = DEFAULT_URL, as_json: AsJson = False
) -> None:
    """Undo an alias's last move."""
    move = Client(url).call("POST", "models", name, "aliases", alias, "rollback")
    _show(move, as_json, "name", "alias", "version", "previous")


keys = typer.Typer(
    help="List, create and revoke API keys.", no_args_is_help=True, rich_markup_mode=None
)


@keys.command("list")
def list_keys(url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """List the keys."""
    _show(Client(url).list_all("keys"), as_json, "id", "name", "scope", "created_at")


@keys.command()
def create(
    scope: Annotated[Literal["predict", "train", "admin"], typer.Option()] = "predict",
    name: Annotated[str | None, typer.Option(help="Who or what will use it.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Make a key, which is shown once. From then on every request needs one."""
    made = Client(url).call("POST", "keys", json={"scope": scope, "name": name})
    _show(made, as_json, "id", "scope", "key", *(["admin_key"] if made["admin_key"] else []))


@keys.command()
def revoke(key_id: str, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Revoke a key, by its id."""
    Client(url).call("DELETE", "keys", key_id)
    _show({"revoked": key_id}, as_json, "revoked")
