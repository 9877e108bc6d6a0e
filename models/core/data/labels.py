"""Category values and class labels: their text, their order, and when two are the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

Label = bool | int | float | str

MISSING = -1
UNSEEN = -2

_ZERO_FRACTION = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")


def label_text(label: Label) -> str:
    """One spelling for 7, 7.0 and "7", and JSON's spelling for true and false."""
    if isinstance(label, str):
        return label
    if isinstance(label, bool):
        return "true" if label else "false"
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def loose_text(text: str) -> str:
    """The text normalised for matching: no letter case, outer spaces, Unicode form or final .0."""
    folded = unicodedata.normalize("NFKC", text).strip().casefold()
    whole = _ZERO_FRACTION.fullmatch(folded)
    return whole[1] if whole else folded


def sort_labels(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


class Matcher:
    """Finds a value among known labels: exactly, or else by `loose_text` if just one matches."""

    def __init__(self, known: Sequence[Label]) -> None:
        self.exact = {label_text(label): code for code, label in enumerate(known)}
        self._loose: dict[str, int] = {}
        for text, code in self.exact.items():
            key = loose_text(text)
            self._loose[key] = UNSEEN if key in self._loose else code

    def code(self, value: Label | None) -> int:
        """The value's position, `MISSING` or `UNSEEN`."""
        if value is None:
            return MISSING
        text = label_text(value)
        code = self.exact.get(text)
        return self._loose.get(loose_text(text), UNSEEN) if code is None else code
