"""Runs the benchmark suites and prints Markdown tables."""

import argparse
import pkgutil
from importlib import import_module

from app.runtime.compiling import compile_kernels
from benchmarks import suites
from benchmarks.race import print_races


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--only", default="", help="the races whose name holds this text")
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    compile_kernels()
    for name in arguments.suites or known:
        suite = import_module(f"{suites.__name__}.{name}")
        print(f"\n## {name}", flush=True)
        races = [race for race in getattr(suite, "RACES", ()) if arguments.only in race.name]
        if races:
            print_races(suite.__name__, races, arguments.cores)
        if hasattr(suite, "main") and not (races and arguments.only):
            suite.main(arguments.only)


if __name__ == "__main__":
    main()
