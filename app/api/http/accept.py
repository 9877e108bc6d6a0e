"""The `Accept` header, as RFC 9110 defines it."""

import re
from functools import lru_cache

_WEIGHT = re.compile(rb";\s*q\s*=\s*(\d*\.?\d+)")
_JAVAS_DEFAULT = b"text/html, image/gif, image/jpeg, *;"


@lru_cache(64)
def prefers(accept: bytes | None, media_type: bytes) -> bool:
    """Whether the client would rather have this type than JSON."""
    ranges = (accept or b"").lower().split(b",")
    rank = _rank(ranges, media_type)
    return rank[0] > 0 and rank > _rank(ranges, b"application/json")


def wants_a_page(accept: bytes | None) -> bool:
    """Whether a person will read the reply. Java's `HttpURLConnection` asks for HTML by default."""
    return prefers(accept, b"text/html") and not (accept or b"").startswith(_JAVAS_DEFAULT)


def _rank(ranges: list[bytes], media_type: bytes) -> tuple[float, int, int]:
    """The `q` of the narrowest range with the type. Ties go to the narrower, then the first."""
    names = [each.partition(b";")[0].strip() for each in ranges]
    for breadth, name in enumerate((media_type, media_type.partition(b"/")[0] + b"/*", b"*/*")):
        if name in names:
            place = names.index(name)
            weight = _WEIGHT.search(ranges[place])
            return float(weight[1]) if weight else 1.0, -breadth, -place
    return 0.0, 0, 0
