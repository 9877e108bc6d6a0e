"""Explains a label by each feature's weight of evidence: its log-likelihood ratio, times its
fitted weight, between the label and the runner-up."""

from collections.abc import Sequence
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Floats
from models.core.calibration import ClassCalibration
from models.core.contract import Predictions
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.naive_bayes.scoring import ScoringTables


class BayesWordEvidence(TypedDict):
    word: str
    count: int
    evidence: float


class BayesFeatureEvidence(TypedDict):
    """Positive evidence speaks for the label. A text has `words` in place of `value`; they add
    up to its evidence, in the Bernoulli model together with `absent_words`."""

    feature: str
    evidence: float
    value: NotRequired[Label | None]
    words: NotRequired[list[BayesWordEvidence]]
    absent_words: NotRequired[float]


class BayesExplanation(TypedDict):
    """`prior` and the features' evidence add up to `log_odds`, which is the natural logarithm of
    the label's probability over that of the runner-up, `against`."""

    against: Label
    log_odds: float
    prior: float
    features: list[BayesFeatureEvidence]


def explain_rows(
    encoding: Encoding,
    classes: Sequence[Label],
    tables: ScoringTables,
    calibration: ClassCalibration,
    rows: Rows,
    answers: Predictions,
    by_feature: Floats,
) -> list[BayesExplanation]:
    """`by_feature` (rows, features, classes) holds the weighted log likelihoods of `rows`."""
    each_row, labels, scale = np.arange(rows.size), answers.labels, calibration.scale
    log_priors = scale * tables.log_priors + np.array(calibration.offsets or 0)
    by_feature = scale * by_feature
    scores = log_priors + by_feature.sum(1)
    scores[each_row, labels] = -np.inf
    runners_up = scores.argmax(1)
    amounts = by_feature[each_row, :, labels] - by_feature[each_row, :, runners_up]
    priors, factors = calibration.within_bound(
        log_priors[labels] - log_priors[runners_up],
        amounts.sum(1),
        answers.scores[each_row, labels],
        answers.scores[each_row, runners_up],
    )
    amounts *= factors[:, None]
    names = [feature.name for feature in encoding.stacked_features]
    explanations = []
    for row, (prior, evidence) in enumerate(zip(priors.tolist(), amounts.tolist(), strict=True)):
        features = [
            BayesFeatureEvidence(feature=name, evidence=amount)
            for name, amount in zip(names, evidence, strict=True)
        ]
        values = [
            *(encoding.shown_number(*pair) for pair in enumerate(rows.numbers[row].tolist())),
            *(encoding.shown_category(*pair) for pair in enumerate(rows.categories[row].tolist())),
        ]
        for feature, value in zip(features, values, strict=False):
            feature["value"] = value
        if encoding.text_features:
            _add_words(
                features[len(values) :],
                encoding,
                tables,
                scale * factors[row],
                rows,
                row,
                labels[row],
                runners_up[row],
            )
        explanations.append(
            BayesExplanation(
                against=classes[runners_up[row]],
                log_odds=prior + sum(evidence),
                prior=prior,
                features=sorted(features, key=_strongest_first),
            )
        )
    return explanations


def _add_words(
    texts: list[BayesFeatureEvidence],
    encoding: Encoding,
    tables: ScoringTables,
    scale: float,
    rows: Rows,
    row: int,
    label: int,
    runner_up: int,
) -> None:
    entries = slice(rows.words.starts[row], rows.words.starts[row + 1])
    columns, counts = rows.words.columns[entries], rows.words.values[entries]
    indices = tables.starts[-1] - encoding.word_starts[-1] + columns
    amounts = tables.terms[indices, label] - tables.terms[indices, runner_up]
    amounts *= scale * (1 if tables.presence else counts)
    found: dict[str, list[BayesWordEvidence]] = {text["feature"]: [] for text in texts}
    for column, count, amount in zip(columns.tolist(), counts, amounts.tolist(), strict=True):
        feature, word = encoding.word(column)
        found[feature.name].append(BayesWordEvidence(word=word, count=int(count), evidence=amount))
    for text, words in zip(texts, found.values(), strict=True):
        text["words"] = sorted(words, key=_strongest_first)
        if tables.presence:
            text["absent_words"] = text["evidence"] - sum(word["evidence"] for word in words)


def _strongest_first(part: BayesFeatureEvidence | BayesWordEvidence) -> float:
    return -abs(part["evidence"])
