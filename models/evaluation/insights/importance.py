"""Permutation importance: how much a model's error grows when one feature is shuffled."""

from collections.abc import Callable
from itertools import compress
from math import ceil

import numpy as np

from models.core.arrays import Codes, Floats, Indices, Mask
from models.core.contract import Model, Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.sparse import keep_columns, side_by_side

_MAX_SHUFFLED_ALONE = 24
_MAX_BLOCKS = 8
_MICROSECONDS_TO_SPEND = 20_000
_MIN_ROWS, _MAX_ROWS = 300, 2000


def permutation_importance(
    model: Model,
    rows: Rows,
    strata: Codes,
    errors: Callable[[Indices, Predictions], Floats],
    share: float,
) -> Floats:
    """The rise in the mean error on held-out `rows`, for each of `encoding.inputs`.

    `errors` takes some of those rows' positions and their estimates. `share` is this fold's part
    of the work, whose results are summed over the folds.
    """
    width = len(model.encoding.inputs)
    first_guess = (
        model.encoding.by_input(model.importance())
        if width > _MAX_SHUFFLED_ALONE
        else np.ones(width)
    )
    blocks = _blocks(first_guess)
    affordable = _MICROSECONDS_TO_SPEND / (len(blocks) * model.microseconds_per_row)
    count = ceil(share * np.clip(affordable, _MIN_ROWS, _MAX_ROWS))
    random = np.random.default_rng(0)
    sample, weights = _sample_with_every_stratum(strata, count, random)
    own, donors = rows.take(sample), rows.take(random.integers(rows.size, size=len(sample)))
    before = errors(sample, model.estimate(own))
    rises = np.zeros(width)
    for block in blocks:
        chosen = np.isin(np.arange(width), block)
        after = errors(sample, model.estimate(_swapped(model.encoding, own, donors, chosen)))
        parts = first_guess[block] + np.finfo(float).eps
        rises[block] = weights @ (after - before) * parts / parts.sum()
    return rises


def as_shares(rises: Floats) -> Floats:
    """Summing to 1, or all 0. An error that fell when a feature was shuffled fell by chance."""
    rises = np.maximum(rises, 0)
    return rises / (rises.sum() or 1)


def _blocks(first_guess: Floats) -> list[Indices]:
    """Each feature alone. In a wide table the less promising ones go together, and share a rise."""
    order = np.argsort(-first_guess, kind="stable")
    alone, rest = order[:_MAX_SHUFFLED_ALONE], order[_MAX_SHUFFLED_ALONE:]
    return [*alone[:, None], *filter(len, np.array_split(rest, _MAX_BLOCKS))]


def _sample_with_every_stratum(
    strata: Codes, count: int, random: np.random.Generator
) -> tuple[Indices, Floats]:
    """About `count` rows, with more from rare classes, and the weights that make up for that."""
    sizes = np.bincount(strata)
    rates = count / 2 * (1 / len(strata) + 1 / (np.count_nonzero(sizes) * sizes[strata]))
    # Systematic sampling. A row whose rate is over 1 comes several times, with other donors.
    ends = np.cumsum(rates)
    sample = np.searchsorted(ends, (np.arange(count) + random.random()) * ends[-1] / count)
    return sample, 1 / (rates[sample] * len(strata))


def _swapped(encoding: Encoding, own: Rows, donors: Rows, chosen: Mask) -> Rows:
    """`own`, with the `chosen` inputs taken from `donors`."""
    names = {f.name for f in compress(encoding.features, chosen[encoding.input_of_feature])}
    numbers, categories, texts = (
        np.array([feature.name in names for feature in features], np.bool_)
        for features in (
            encoding.number_features,
            encoding.category_features,
            encoding.text_features,
        )
    )
    words = own.words
    if texts.any():
        text_of_word = np.repeat(np.arange(len(texts)), np.diff(encoding.word_starts))
        sources = [donors if is_chosen else own for is_chosen in texts]
        parts = [keep_columns(each.words, text_of_word == i) for i, each in enumerate(sources)]
        words = side_by_side(parts, encoding.word_starts)
    return Rows(
        np.where(numbers, donors.numbers, own.numbers),
        np.where(categories, donors.categories, own.categories),
        words,
    )
