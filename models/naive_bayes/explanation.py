"""Why a row got its label: evidence that adds up to the log-odds against the runner-up."""

from collections.abc import Sequence
from typing import NotRequired

import numpy as np
from typing_extensions import TypedDict

from models.core.arrays import Codes, Floats
from models.core.data.encoding import Encoding, Rows
from models.core.data.labels import Label
from models.naive_bayes.scoring import Tables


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
    tables: Tables,
    rows: Rows,
    labels: Codes,
    by_feature: Floats,
) -> list[BayesExplanation]:
    each_row = np.arange(rows.size)
    scores = tables.log_priors + by_feature.sum(1)
    scores[each_row, labels] = -np.inf
    rivals = scores.argmax(1)
    priors = (tables.log_priors[labels] - tables.log_priors[rivals]).tolist()
    amounts = (by_feature[each_row, :, labels] - by_feature[each_row, :, rivals]).tolist()
    names = [feature.name for feature in encoding.stacked_features]
    reasons = []
    for row, (prior, evidence) in enumerate(zip(priors, amounts, strict=True)):
        features = [
            BayesFeatureEvidence(feature=name, evidence=amount)
            for name, amount in zip(names, evidence, strict=True)
        ]
        values = [
            *(encoding.shown_number(*cell) for cell in enumerate(rows.numbers[row].tolist())),
            *(encoding.shown_category(*cell) for cell in enumerate(rows.categories[row].tolist())),
        ]
        for feature, value in zip(features, values, strict=False):
            feature["value"] = value
        if encoding.text_features:
            _add_words(
                features[len(values) :], encoding, tables, rows, row, labels[row], rivals[row]
            )
        reasons.append(
            BayesExplanation(
                against=classes[rivals[row]],
                log_odds=prior + sum(evidence),
                prior=prior,
                features=sorted(features, key=_strongest_first),
            )
        )
    return reasons


def _add_words(
    texts: list[BayesFeatureEvidence],
    encoding: Encoding,
    tables: Tables,
    rows: Rows,
    row: int,
    label: int,
    rival: int,
) -> None:
    entries = slice(rows.words.starts[row], rows.words.starts[row + 1])
    columns, counts = rows.words.columns[entries], rows.words.values[entries]
    lines = tables.starts[-1] - encoding.word_starts[-1] + columns
    amounts = tables.evidence[lines, label] - tables.evidence[lines, rival]
    amounts *= 1 if tables.presence else counts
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
