"""Naive Bayes from raw text and from tables, beside scikit-learn's pipelines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.race import OURS, Contender, Race
from benchmarks.tables import TEXTS, Split, adult, our_table, our_training, usual_preparation

Fit = Callable[[Split], Callable[[Any], Any]]
"""Trains, and returns what gives the labels of raw rows."""

_TEXTBOOK = {"alpha": 1.0, "numeric": "gaussian", "text": "multinomial"}


def _ours(split: Split, *, params: dict[str, Any], text: bool) -> Callable[[Any], Any]:
    from models.naive_bayes import ALGORITHM

    training = our_training(split.train, split.train_labels, text=text)
    model = ALGORITHM.fit(training, ALGORITHM.params(**params))

    def predict(cells: Any) -> Any:
        rows, _ = model.encoding.encode(our_table(cells, text=text))
        return np.array(model.classes)[model.predict(rows).labels]

    return predict


def _word_counts(split: Split, **tokenizing: Any) -> Callable[[Any], Any]:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(CountVectorizer(**tokenizing), MultinomialNB())
    pipeline.fit(split.train.iloc[:, 0], split.train_labels)
    return lambda cells: pipeline.predict(cells.iloc[:, 0])


def _gaussian(split: Split, *, prepared: bool = True) -> Any:
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline

    steps = [usual_preparation(split.train)] if prepared else []
    return make_pipeline(*steps, GaussianNB()).fit(split.train, split.train_labels).predict


def _gaussian_and_categorical(split: Split) -> Callable[[Any], Any]:
    """The same model as ours, put together from two of scikit-learn's."""
    from sklearn.naive_bayes import CategoricalNB, GaussianNB
    from sklearn.preprocessing import OrdinalEncoder

    numeric = list(split.train.select_dtypes("number"))
    encoder = OrdinalEncoder(dtype=np.int32)
    codes = encoder.fit_transform(split.train.drop(columns=numeric))
    categories = CategoricalNB().fit(codes, split.train_labels)
    numbers = GaussianNB(var_smoothing=0).fit(split.train[numeric], split.train_labels)

    def predict(cells: Any) -> Any:
        scores = categories.predict_joint_log_proba(encoder.transform(cells.drop(columns=numeric)))
        scores += numbers.predict_joint_log_proba(cells[numeric]) - categories.class_log_prior_
        return numbers.classes_[scores.argmax(1)]

    return predict


def _documents() -> Split:
    """50,000 texts of 60 words in 20 classes; the words' frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    labels = random.integers(0, 20, 50_000)
    ranks = random.zipf(1.2, (len(labels), 60))
    ranks += labels[:, None] * (random.random(ranks.shape) < 0.1)
    words = np.array([f"w{rank:x}" for rank in range(100_000)], object)
    frame = pd.DataFrame({"text": [*map(" ".join, words[ranks % len(words)])]})
    return Split(frame, labels, frame[:10_000], labels[:10_000])


def _measurements() -> Split:
    random = np.random.default_rng(0)
    labels = random.integers(0, 5, 1_000_000)
    numbers = random.standard_normal((len(labels), 20))
    numbers += random.normal(0, 0.5, (5, 20))[labels]
    return Split(numbers, labels, numbers[:200_000], labels[:200_000])


def _fitting(fit: Fit) -> Contender:
    return lambda split: lambda: partial(fit(split), split.test)


def _predicting(fit: Fit) -> Contender:
    return lambda split: partial(fit(split), split.test)


def _races(
    name: str, data: Callable[[], Split], peer: Fit, usual: Fit | None = None, *, text: bool = False
) -> list[Race]:
    """`peer` fits the textbook model, as we are told to. At defaults we also search, and the
    `usual` script, if that is another, may be the faster peer."""
    textbook = partial(_ours, params=_TEXTBOOK, text=text)
    same: dict[str, Fit] = {OURS: textbook, "scikit-learn": peer}
    defaults = same | {OURS: partial(_ours, params={}, text=text)}
    defaults |= {"scikit-learn, one-hot": usual} if usual else {}
    return [
        Race(f"{name}: {work}", 3, data, {who: timed(fit) for who, fit in fits.items()})
        for work, timed, fits in (
            ("fit", _fitting, same),
            ("fit at defaults", _fitting, defaults),
            ("predict", _predicting, same),
        )
    ]


_character_pairs = partial(_word_counts, analyzer="char", ngram_range=(2, 2))

RACES = [
    *_races("SMS", TEXTS["sms"], _word_counts, text=True),
    *_races("Chinese reviews", TEXTS["waimai"], _character_pairs, text=True),
    *_races("50,000 texts", _documents, _word_counts, text=True),
    *_races("Adult", partial(adult, gaps=False), _gaussian_and_categorical, _gaussian),
    *_races("1,000,000 × 20", _measurements, partial(_gaussian, prepared=False)),
]
