"""Names for an export's outputs that clash with no input."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count


def free_names(
    wanted: Iterable[str],
    taken: Iterable[str],
    key: Callable[[str], object] = str,
    max_bytes: int | None = None,
) -> Iterator[str]:
    """Each name, cut to `max_bytes`, with a number after it if a name with its `key` is taken."""
    keys = set(map(key, taken))
    for name in wanted:
        for number in count(1):
            suffix = f"_{number}" if number > 1 else ""
            free = shortened(name, max_bytes and max_bytes - len(suffix)) + suffix
            if key(free) not in keys:
                break
        keys.add(key(free))
        yield free


def shortened(name: str, max_bytes: int | None) -> str:
    return name.encode()[:max_bytes].decode(errors="ignore")
