"""The entry point of the `tellwhy` command.

The service's packages are called `app`, `models` and `migrations`, as are many users' own. So the
wheel keeps them in `tellwhy/_service/`, and only the command's own processes can import them.
"""

import sys
from pathlib import Path


def add_service_to_path() -> None:
    """Put the service ahead of the user's packages, here and in `multiprocessing` children."""
    package = Path(__file__).parent
    in_wheel, in_checkout = package / "_service", package.parent
    sys.path.insert(0, str(in_wheel if in_wheel.is_dir() else in_checkout))


def main() -> None:
    add_service_to_path()
    from app import cli

    cli.main()
