"""The `tellwhy` command. Heavy libraries are imported where used, so that `--help` is quick."""


def main() -> None:
    from app.cli.commands import cli

    cli()
