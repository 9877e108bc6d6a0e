"""Pieces of messages that quote the user's own names and values."""

import json
from bisect import bisect
from collections.abc import Sequence
from difflib import get_close_matches

_MAX_CHARACTERS = 80
_MAX_NAMES = 8
_MAX_COMPARED = 80


def shown(value: object) -> str:
    """A value as a message quotes it, cut short if it is long."""
    if isinstance(value, list | dict):
        return "an array" if isinstance(value, list) else "an object"
    text = repr(value) if isinstance(value, str) else json.dumps(value, default=str)
    return text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + "…"


def rounded(value: float, digits: int = 4) -> str:
    """A figure for people: a price is 215,400, and not 2.154e+05."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def listed(names: Sequence[object]) -> str:
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(map(shown, names[:_MAX_NAMES])) + more


def hint(name: str, known: Sequence[str]) -> str:
    """A sentence that suggests the known name closest to `name`, or else lists the known ones."""
    folded = {choice.casefold(): choice for choice in known}
    wanted = name[:_MAX_CHARACTERS].strip().casefold()
    near = get_close_matches(wanted, _likely_matches(wanted, list(folded)), 1)
    return f"Did you mean {folded[near[0]]!r}?" if near else f"The choices are {listed(known)}."


def _likely_matches(name: str, known: list[str]) -> list[str]:
    """Comparing names is slow, so among many it is only those that begin or end most alike."""
    if len(known) <= _MAX_COMPARED:
        return known
    by_end = _alphabetical_neighbours(name[::-1], [choice[::-1] for choice in known])
    return _alphabetical_neighbours(name, known) + [choice[::-1] for choice in by_end]


def _alphabetical_neighbours(name: str, known: list[str]) -> list[str]:
    ordered, reach = sorted(known), _MAX_COMPARED // 4
    place = bisect(ordered, name)
    return ordered[max(place - reach, 0) : place + reach]
