"""The list of commands."""

import typer

from app.cli import manage, monitor, score, service
from app.cli.predict import predict
from app.cli.train import retrain, train

cli = typer.Typer(
    help="Send a table or texts; get a prediction endpoint that explains its answers.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    service.serve,
    service.worker,
    service.copy_database,
    train,
    predict,
    score.score,
    score.evaluate,
    score.export,
    monitor.monitor,
    monitor.outcomes,
    retrain,
    manage.models,
    manage.jobs,
    manage.promote,
    manage.rollback,
):
    cli.command()(command)
cli.add_typer(manage.keys, name="keys")
