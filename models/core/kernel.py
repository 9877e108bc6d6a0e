"""The one place that says how kernels are compiled and where they are cached."""

import hashlib
import inspect
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_ROOT = Path(os.environ.get("TELLWHY_CACHE_DIR") or user_cache_path("tellwhy"))

_CORE = Path(__file__).parent
_COMPILED = re.compile(rb"^from (numba|models.core.kernel) import", re.MULTILINE)


@cache
def _cache_folder(package: Path) -> Path:
    # Numba misses edits to a callee in another file, so all kernels that may be called name it.
    sources = [path.read_bytes() for path in sorted({*package.glob("*.py"), *_CORE.glob("*.py")})]
    digest = hashlib.sha256(b"".join(filter(_COMPILED.search, sources)))
    return CACHE_ROOT / f"{package.name}-{digest.hexdigest()[:16]}"


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        numba.config.CACHE_DIR = str(_cache_folder(Path(inspect.getfile(function)).parent))
        compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(Function, compiler(function))

    return compile_lazily


kernel = _compiler()

reordering_kernel = _compiler(fastmath={"reassoc", "contract"})
"""May reorder and fuse arithmetic, so that sums vectorise. The caller accounts for the rounding."""

inner_kernel = _compiler(no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Called by other kernels only, which makes it quicker to compile."""

borrowing_kernel = _compiler(_nrt=False)
"""Allocates and returns no array, so it counts no references to the arrays that it passes on."""

inlined_kernel = _compiler(
    _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""A step of a `borrowing_kernel`'s inner loop."""
