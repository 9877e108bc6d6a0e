"""What sets each cluster's rows apart from the rest."""

from collections.abc import Iterator

import numpy as np

from models.core.arrays import Codes, Floats, Indices
from models.core.assessment import Distinction
from models.core.data.encoding import Encoding, Rows
from models.core.data.moments import moments
from models.core.data.scaling import ColumnScaling
from models.core.data.sparse import row_of_each_value
from models.core.data.top import top_positive

_LISTED = 5
_MIN_SHARE = 0.1
"""A difference under this share of a cluster's strongest is not worth listing."""

_Finding = tuple[int, float, Distinction]
"""A cluster, its shift from all rows in standard deviations, and what it is that differs."""


def distinctions(
    encoding: Encoding, rows: Rows, labels: Codes, sizes: Indices
) -> list[list[Distinction]]:
    """For each cluster, the means, categories and words that differ most from all rows'."""
    findings = [
        *_numbers(encoding, rows.numbers, labels, len(sizes)),
        *_categories(encoding, rows.categories, labels, sizes),
        *_words(encoding, rows, labels, sizes),
    ]
    listed: list[list[Distinction]] = [[] for _ in sizes]
    strongest: dict[int, float] = {}
    for cluster, shift, distinction in sorted(findings, key=lambda finding: -finding[1]):
        min_shift = _MIN_SHARE * strongest.setdefault(cluster, shift)
        if len(listed[cluster]) < _LISTED and shift >= min_shift:
            listed[cluster].append(distinction)
    return listed


def _numbers(encoding: Encoding, numbers: Floats, labels: Codes, k: int) -> Iterator[_Finding]:
    whole, parts = moments(numbers), moments(numbers, labels, k)
    deviations = ColumnScaling.of(whole, "standard").spreads
    shifts = np.abs(parts.mean / 2 - whole.mean / 2) / (deviations / 2)
    shifts[(parts.present == 0) | (shifts < 1e-9)] = 0
    for cluster in range(k):
        for column in top_positive(shifts[cluster], _LISTED):
            inside = encoding.shown_number(column, parts.mean[cluster, column])
            overall = encoding.shown_number(column, whole.mean[0, column])
            if inside is not None and overall is not None:
                name = encoding.number_features[column].name
                found = Distinction(feature=name, cluster_value=inside, overall_value=overall)
                yield cluster, shifts[cluster, column], found


def _categories(
    encoding: Encoding, codes: Codes, labels: Codes, sizes: Indices
) -> Iterator[_Finding]:
    for column, (name, _) in enumerate(encoding.category_features):
        known = codes[:, column] >= 0
        enriched = _over_represented(codes[known, column], labels[known], sizes, 1)
        for cluster, code, shift, inside, overall in enriched:
            category = encoding.levels[column][code]
            found = Distinction(
                feature=name, category=category, cluster_value=inside, overall_value=overall
            )
            yield cluster, shift, found


def _words(encoding: Encoding, rows: Rows, labels: Codes, sizes: Indices) -> Iterator[_Finding]:
    clusters = labels[row_of_each_value(rows.words)]
    enriched = _over_represented(rows.words.columns, clusters, sizes, _LISTED)
    for cluster, column, shift, inside, overall in enriched:
        (name, _), word = encoding.word(column)
        found = Distinction(feature=name, word=word, cluster_value=inside, overall_value=overall)
        yield cluster, shift, found


def _over_represented(
    values: Codes, clusters: Codes, sizes: Indices, count: int
) -> Iterator[tuple[int, int, float, float, float]]:
    """The top `count` of each cluster, as (cluster, value, shift, share inside, share overall)."""
    overall = np.bincount(values) / sizes.sum()
    deviations = np.sqrt(np.maximum(overall * (1 - overall), np.finfo(float).tiny))
    ends = np.cumsum(np.bincount(clusters, minlength=len(sizes)))
    held = np.split(values[np.argsort(clusters, kind="stable")], ends)
    for cluster in np.flatnonzero(sizes).tolist():
        inside = np.bincount(held[cluster], minlength=len(overall)) / sizes[cluster]
        # Weighing by the share keeps a value that only a row or two hold from leading.
        shifts = (inside - overall) / deviations * np.sqrt(inside)
        for value in top_positive(shifts, count):
            yield cluster, value, shifts[value], float(inside[value]), float(overall[value])
