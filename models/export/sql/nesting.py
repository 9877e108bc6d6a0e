"""Long lists as shallow SQL.

SQLite and DuckDB take expressions 1,000 deep, which a sum of 1,000 terms is. SQLite takes 127
arguments to a function, and before 3.46 only about 15 levels of CASE.
"""

from collections.abc import Iterable, Sequence

_GROUP = 64
_BRANCHES = 16


def case(cases: Iterable[tuple[str, str]], otherwise: str, subject: str = "") -> str:
    tests = " ".join(f"WHEN {test} THEN {result}" for test, result in cases)
    return f"CASE {subject}{subject and ' '}{tests} ELSE {otherwise} END" if tests else otherwise


def grouped(terms: Sequence[str], template: str, separator: str) -> str:
    """Joins the terms a group at a time, for an operation whose grouping does not matter."""
    while len(terms) > 1:
        groups = [terms[start : start + _GROUP] for start in range(0, len(terms), _GROUP)]
        terms = [template.format(separator.join(g)) if len(g) > 1 else g[0] for g in groups]
    return terms[0]


def search(value: str, tops: Sequence[str], results: Sequence[str]) -> str:
    """The result for the first of the ascending `tops` that the value does not exceed.

    The last result stands for all higher values, and for a missing one.
    """
    ends = [at for at in range(len(results) - 1) if results[at] != results[at + 1]]
    ranges = [*((f"{value} <= {tops[at]}", results[at]) for at in ends), ("", results[-1])]
    while len(ranges) > 1:
        groups = [ranges[start : start + _BRANCHES] for start in range(0, len(ranges), _BRANCHES)]
        ranges = [(group[-1][0], case(group[:-1], group[-1][1])) for group in groups]
    return ranges[0][1]
