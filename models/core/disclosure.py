"""What a caller may be told of the rows that a model learnt from. Every explanation asks here."""

from dataclasses import dataclass

from models.core.data.encoding import Encoding
from models.core.data.labels import Label

MIN_SUMMARISED_ROWS = 10
"""A mean or a centre of fewer distinct rows than this gives their values away."""

_MAX_LISTED_CATEGORIES = 100
_ALWAYS_LISTED_CATEGORIES = 4


@dataclass(frozen=True)
class Disclosure:
    """Either everything, or only what the caller sent and the categories of short lists."""

    shows_rows: bool
    """Whether training rows, their numbers and their ids may be shown."""
    short_lists: frozenset[str] = frozenset()
    """The category features whose values are few, and repeat too often to name single rows."""

    @staticmethod
    def limited(encoding: Encoding, row_count: int) -> "Disclosure":
        """For a caller who may only predict, from a model that learnt from `row_count` rows."""
        most = min(_MAX_LISTED_CATEGORIES, max(_ALWAYS_LISTED_CATEGORIES, row_count // 2))
        counted = zip(encoding.category_features, encoding.level_counts, strict=True)
        return Disclosure(False, frozenset(f.name for f, count in counted if 0 < count <= most))

    def shows_value(self, feature: str, value: Label | None, sent: Label | None) -> bool:
        """Whether a category or word from training may be named to a caller who `sent` that one."""
        return self.shows_rows or feature in self.short_lists or value == sent

    def shows_summary_of(self, distinct_rows: int) -> bool:
        """Whether a mean or a centre of that many different training rows may be shown."""
        return self.shows_rows or distinct_rows >= MIN_SUMMARISED_ROWS


FULL_DISCLOSURE = Disclosure(shows_rows=True)
