"""The decorators that make a function a kernel: compiled by Numba, cached, and free of the GIL."""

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

_SOURCE_ROOT = Path(__file__).parents[3]
_OWN_IMPORT = re.compile(r"^from ((?:app|models)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imported_files(source: Path) -> set[Path]:
    """The project's modules that this one imports at its top level."""
    modules = [
        Path(_SOURCE_ROOT, *package.split("."), name).with_suffix(".py")
        for package, names in _OWN_IMPORT.findall(source.read_text("utf-8"))
        for name in ["", *re.findall(r"\w+", names)]
    ]
    return set(filter(Path.exists, modules))


@cache
def _cache_folder(source: Path) -> Path:
    """Where a module's kernels are cached: named by a hash of it and of all that it imports.

    Numba notices edits to a kernel's own file only, and would go on running an old copy of a callee
    or a constant from another.
    """
    sources: set[Path] = set()
    found = {source}
    while found:
        sources |= found
        found = {imported for path in found for imported in _imported_files(path)} - sources
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    return CACHE_ROOT / f"{source.stem}-{digest.hexdigest()[:16]}"


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        numba.config.CACHE_DIR = str(_cache_folder(Path(inspect.getfile(function))))
        compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(Function, compiler(function))

    return compile_lazily


kernel = _compiler()

reordering_kernel = _compiler(fastmath={"reassoc", "contract"})
"""May reorder and fuse arithmetic, so that sums vectorise. The caller accounts for the rounding."""

inner_kernel = _compiler(no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""Called by other kernels only, which makes it quicker to compile."""

borrowing_kernel = _compiler(_nrt=False)
"""Borrows its arrays: it skips reference counting, so it may not allocate or return one."""

inlined_kernel = _compiler(
    _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
"""A `borrowing_kernel` that is inlined into the kernels that call it. Python cannot call it."""
