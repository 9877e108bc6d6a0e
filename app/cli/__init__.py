"""The `tellwhy` command. Each command imports what it needs, so that `--help` is quick."""


def main() -> None:
    from app.cli.commands import cli

    cli()
