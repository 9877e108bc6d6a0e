"""Compiles the kernels once for each installation and processor, on all cores."""

import hashlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numba
from filelock import FileLock
from llvmlite import binding

import models
from app import datasets
from app.datasets.in_child import warm_up_reading
from app.runtime.processes import start_process
from models.core.compute.kernel import CACHE_ROOT
from models.core.compute.threads import thread_count
from models.core.problems import Problem
from models.warm_up import warm_up


def samples_folder() -> Path:
    """Where compiling leaves small trained models, which API processes load to warm up."""
    return CACHE_ROOT / f"samples-{_installation_digest()}"


def compile_kernels() -> None:
    samples = samples_folder()
    done = samples / "compiled"
    try:
        samples.mkdir(parents=True, exist_ok=True)
        lock = FileLock(done.with_suffix(".lock")).acquire()
    except OSError as error:
        message = f"{CACHE_ROOT} cannot be written. Set TELLWHY_CACHE_DIR to a folder that can."
        raise Problem("cache_not_writable", message) from error
    with lock:
        if done.exists():
            return
        print("Compiling the kernels. This takes up to a minute, once.", file=sys.stderr)
        _warm_up_on_all_cores(samples)
        done.touch()


def _warm_up_on_all_cores(samples: Path) -> None:
    steps: list[Callable[[], None]] = [partial(warm_up, [n], samples) for n in models.ALGORITHMS]
    steps.append(warm_up_reading)
    count = min(thread_count(), len(steps))
    compilers = [
        start_process(partial(_run_all, steps[first::count]), daemon=True) for first in range(count)
    ]
    for compiler in compilers:
        compiler.join()
        if compiler.exitcode:
            message = "The kernels could not be compiled. Check that memory and disk are not full."
            raise Problem("compiling_failed", message)


def _run_all(steps: list[Callable[[], None]]) -> None:
    for step in steps:
        step()


def _installation_digest() -> str:
    """A digest of all that compiled kernels depend on: the sources, Python, Numba and the CPU."""
    packages = (Path(package.__path__[0]) for package in (models, datasets))
    sources = sorted(path for package in packages for path in package.rglob("*.py"))
    texts = [(path, path.read_bytes()) for path in sources]
    machine = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    parts = sys.version, numba.__version__, machine, texts
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
