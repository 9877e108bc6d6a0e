"""What a model has learnt, in the user's names and units."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.data.encoding import Encoding
from models.core.data.labels import Label, label_text
from models.core.data.top import top_positive
from models.naive_bayes.state import BayesState

_MOST_CATEGORIES = 100
_WORDS_PER_CLASS = 20


class BayesClass(TypedDict):
    label: Label
    rows: int
    prior: float


class BayesBell(TypedDict):
    """For a date, `deviation` is in seconds."""

    mean: float | str | None
    deviation: float


class BayesBin(TypedDict):
    """The values above `above`, up to and with `up_to`; null is no bound."""

    above: float | str | None
    up_to: float | str | None
    rows: int
    likelihoods: dict[str, float]


class BayesCategory(TypedDict):
    value: Label
    rows: int
    likelihoods: dict[str, float]


class BayesTellingWord(TypedDict):
    """`evidence` is what the word adds for this class, beyond what it adds for the others."""

    word: str
    count: int
    evidence: float


class BayesFeature(TypedDict):
    """Has one of the optional fields. Their mappings are keyed by class."""

    feature: str
    weight: float
    gaussians: NotRequired[dict[str, BayesBell]]
    bins: NotRequired[list[BayesBin]]
    categories: NotRequired[list[BayesCategory]]
    telling_words: NotRequired[dict[str, list[BayesTellingWord]]]


class BayesStructure(TypedDict):
    classes: list[BayesClass]
    features: list[BayesFeature]


def describe(encoding: Encoding, classes: Sequence[Label], state: BayesState) -> BayesStructure:
    keys = [label_text(label) for label in classes]
    features = [
        BayesFeature(feature=feature.name, weight=weight)
        for feature, weight in zip(encoding.stacked_features, state.weights.tolist(), strict=True)
    ]
    unfilled = iter(features)
    for gaussians in _gaussians(encoding, keys, state):
        next(unfilled)["gaussians"] = gaussians
    for bins in _bins(encoding, keys, state):
        next(unfilled)["bins"] = bins
    for categories in _categories(encoding, keys, state):
        next(unfilled)["categories"] = categories
    for words in _top_words(encoding, keys, state):
        next(unfilled)["telling_words"] = words
    by_name = {feature["feature"]: feature for feature in features}
    priors = np.exp(state.log_priors).tolist()
    return BayesStructure(
        classes=[
            BayesClass(label=label, rows=rows, prior=prior)
            for label, rows, prior in zip(classes, state.class_rows.tolist(), priors, strict=True)
        ],
        features=[by_name[feature.name] for feature in encoding.features],
    )


def _gaussians(
    encoding: Encoding, keys: list[str], state: BayesState
) -> Iterator[dict[str, BayesBell]]:
    for column, (means, deviations) in enumerate(zip(*state.gaussians, strict=True)):
        yield {
            key: BayesBell(mean=encoding.shown_number(column, mean), deviation=deviation)
            for key, mean, deviation in zip(keys, means, deviations.tolist(), strict=True)
        }


def _bins(encoding: Encoding, keys: list[str], state: BayesState) -> Iterator[list[BayesBin]]:
    edges, table = state.bins
    likelihoods = np.exp(table.log_likelihoods(state.settings.smoothing))
    for column, (start, end) in enumerate(pairwise(table.starts)):
        cuts = [encoding.shown_number(column, top) for top in edges[start : end - 1]]
        yield [
            BayesBin(
                above=above,
                up_to=up_to,
                rows=int(table.counts[index].sum()),
                likelihoods=dict(zip(keys, likelihoods[index].tolist(), strict=True)),
            )
            for index, (above, up_to) in enumerate(pairwise([None, *cuts, None]), start)
        ]


def _categories(
    encoding: Encoding, keys: list[str], state: BayesState
) -> Iterator[list[BayesCategory]]:
    likelihoods = np.exp(state.categories.log_likelihoods(state.settings.smoothing))
    for values, (start, end) in zip(
        encoding.levels, pairwise(state.categories.starts), strict=True
    ):
        rows = state.categories.counts[start:end].sum(1)
        yield [
            BayesCategory(
                value=values[code],
                rows=int(rows[code]),
                likelihoods=dict(zip(keys, likelihoods[start + code].tolist(), strict=True)),
            )
            for code in top_positive(rows, _MOST_CATEGORIES)
        ]


def _top_words(
    encoding: Encoding, keys: list[str], state: BayesState
) -> Iterator[dict[str, list[BayesTellingWord]]]:
    """Ranked by evidence times log count: by evidence alone, the rarest words would lead."""
    each_word, _ = state.word_terms()
    for text, (start, end) in enumerate(pairwise(state.words.starts)):
        logs, counts = each_word[start:end], state.words.counts[start:end]
        beyond = (logs - logs.mean(1, keepdims=True)) * len(keys) / max(len(keys) - 1, 1)
        words = encoding.vocabularies[text].words
        yield {
            key: [
                BayesTellingWord(
                    word=words[word],
                    count=int(counts[word, label]),
                    evidence=float(beyond[word, label]),
                )
                for word in top_positive(
                    beyond[:, label] * np.log1p(counts[:, label]), _WORDS_PER_CLASS
                )
            ]
            for label, key in enumerate(keys)
        }
