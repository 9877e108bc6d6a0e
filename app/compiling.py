"""Compiles the kernels once for each installation and processor, on all cores."""

import hashlib
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numba
from filelock import FileLock
from llvmlite import binding

import models
from app.children import SPAWN, follow_parent
from models.core.kernel import CACHE_ROOT
from models.core.problems import Problem
from models.core.threads import thread_count
from models.warm_up import warm_up


def compile_kernels() -> None:
    done = CACHE_ROOT / f"compiled-{_installation()}"
    try:
        CACHE_ROOT.mkdir(parents=True, exist_ok=True)
        lock = FileLock(CACHE_ROOT / "lock").acquire()
    except OSError as error:
        message = f"{CACHE_ROOT} cannot be written. Set TELLWHY_CACHE_DIR to a folder that can."
        raise Problem("cache_not_writable", message) from error
    with lock:
        if done.exists():
            return
        print(
            "Compiling the kernels. This takes up to a minute, once.", file=sys.stderr, flush=True
        )
        with ProcessPoolExecutor(min(thread_count(), 4), SPAWN, follow_parent) as pool:
            list(pool.map(warm_up, [[name] for name in models.ALGORITHMS]))
        done.touch()


def _installation() -> str:
    """All that Numba's own cache depends on."""
    sources = sorted(Path(models.__file__).parent.rglob("*.py"))
    stamps = [(path, path.stat().st_mtime_ns) for path in sources]
    machine = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    parts = sys.version, numba.__version__, machine, stamps
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
