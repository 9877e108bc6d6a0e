"""Naive Bayes' estimate as a formula, for export. It follows `scoring.score_rows`."""

from itertools import pairwise

from models.export.expressions import Estimate, Row, apply, expression
from models.export.functions import (
    argmax,
    by_code,
    clip,
    element,
    if_missing,
    rank,
    softmax,
    standardised,
    total,
)
from models.naive_bayes.model import BayesModel
from models.naive_bayes.scoring import FARTHEST


def formula(model: BayesModel, row: Row) -> Estimate:
    tables = model.tables
    terms = [[expression(prior)] for prior in tables.log_priors]
    for own, gaussians in zip(terms, tables.gaussians, strict=True):
        for number, gaussian in zip(row.numbers, gaussians.T, strict=False):
            half_mean, twice_inverse, peak, factor = gaussian.tolist()
            if factor:
                score = standardised(number, 2 * half_mean, 2 / twice_inverse, 2 * FARTHEST)
                score = clip(score, -FARTHEST, FARTHEST)  # Exactly, so that classes tie out there.
                own.append(if_missing(number, 0, apply("square", score) * factor + peak))

    binned = row.numbers[tables.gaussians.shape[2] :]
    spans = [slice(*span) for span in pairwise(tables.starts)]
    for number, span in zip(binned, spans, strict=False):
        position = rank(number, tables.edges[span][:-1])
        for own, table in zip(terms, tables.terms[span].T, strict=True):
            own.append(if_missing(number, 0, element(table, position)))
    for code, span in zip(row.categories, spans[len(binned) :], strict=True):
        for own, table in zip(terms, tables.terms[span].T, strict=True):
            own.append(by_code(table, code, 0))
    scores = [*map(total, terms)]
    return Estimate(argmax(scores), softmax(scores))
