"""Gives freed memory back to the system."""

import ctypes

# Only glibc has it.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def release_free_memory() -> None:
    """glibc would otherwise keep for ever most of what one large reply took."""
    if _malloc_trim:
        _malloc_trim(ctypes.c_size_t(0))
