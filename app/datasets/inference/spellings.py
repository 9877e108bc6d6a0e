"""Merges categories that differ only in letter case, spacing or Unicode form."""

import re
import unicodedata
from collections.abc import Mapping


def merged_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each rarer spelling of a value to the commonest, given every spelling's count."""
    all_short = all(len(value) <= 2 for value in counts)
    groups: dict[str, list[str]] = {}
    for value in counts:
        key = " ".join(unicodedata.normalize("NFKC", value).split())
        # Letter case tells codes apart: a and A, Aa and AA, x7Q and x7q.
        is_code = len(key) == 1 or (key.isascii() and (all_short or _is_mixed(key)))
        groups.setdefault(key if is_code else key.casefold(), []).append(value)
    merged: dict[str, str] = {}
    for group in groups.values():
        if len(group) > 1:
            commonest, *others = sorted(group, key=lambda v: (-counts[v], v.isupper(), v))
            merged |= dict.fromkeys(others, commonest)
    return dict(sorted(merged.items()))


def _is_mixed(text: str) -> bool:
    """Whether it has digits and no run of letters long enough to be a word."""
    return bool(re.search("[0-9]", text)) and not re.search("[A-Za-z][a-z]{3}|[A-Z]{4}", text)
