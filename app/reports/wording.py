"""Warnings and names, worded for a reader who does not call the API."""

import re

from models.core.data.date_parts import UNITS

_DATE_PART = re.compile(rf"\b({'|'.join(UNITS)}) of `(.+?)`")
# As `messages.shown` quotes a value. One that was cut short has no closing mark.
_QUOTED = re.compile(r"""(?<!\w)(['"])((?:\\.|[^\\])*?)(?:\1|(…)(?=[ ,.]|$))""")
_SENTENCE = re.compile(r"\S.*?(?:\.(?= )|$)")
_CLAUSE_END = re.compile(r"; |, or ")
_API_WORDING = re.compile(
    r"`|\b[a-z]+_[a-z]+\b|\b(?:[Ss]et|send) |\boption\b|job's types|another k\b"
)


def plain_name(feature: str) -> str:
    """Without the backticks around the date that a feature is a part of."""
    return _DATE_PART.sub(r"\1 of \2", feature)


def plain_warning(message: str) -> str:
    """What a warning finds, without the remedies that name an option of the API.

    Stored models keep their messages, so this goes by the wording and not by the code.
    """
    # The user's own values may look like anything, so the search is in a copy without them.
    masked = _QUOTED.sub(lambda value: "#" * len(value[0]), message)
    kept = []
    for sentence in _SENTENCE.finditer(masked):
        start, end = sentence.span()
        if not (option := _API_WORDING.search(masked, start, end)):
            kept.append(message[start:end])
        elif earlier := [*_CLAUSE_END.finditer(masked, start, option.start())]:
            kept.append(message[start : earlier[-1].start()] + ".")
    return plain_name(_QUOTED.sub(r"“\2\3”", " ".join(kept) or message))
