"""Exporting as it runs in a child process. The API process itself never loads `onnx`."""

import math
from collections.abc import Sequence

from app.datasets.model_reading import TRUTHS, ModelReading, respelt
from app.registry.database import Database
from app.registry.refs import StoredVersion
from app.serving.respelling import date_markers, number_markers
from app.serving.served import load_stored, schema_of
from models.core.data.labels import Matcher, label_text
from models.core.model_file import ModelFile
from models.export.form import CellRules, NeutralForm, neutral_form
from models.export.sql.dialects import DIALECTS, DialectName
from models.export.sql.writer import write_sql

_TRUTHS = {
    spelling: truth
    for word, truth in TRUTHS.items()
    for spelling in (word, word.upper(), word.title())
}


def model_as_sql(
    database: Database, stored: StoredVersion, dialect: DialectName, table: Sequence[str]
) -> bytes:
    saved = load_stored(database, stored)
    return write_sql(form_of(saved), DIALECTS[dialect], table, saved.about["columns"]).encode()


def model_as_onnx(database: Database, stored: StoredVersion) -> bytes:
    from models.export.onnx.writer import write_onnx

    return write_onnx(form_of(load_stored(database, stored)), f"{stored.name}@{stored.version}")


def form_of(saved: ModelFile) -> NeutralForm:
    """The model's neutral form, which reads cells as its training data was read."""
    encoding, reading = saved.model.encoding, schema_of(saved).reading or ModelReading()
    blanks = dict.fromkeys(reading.blanks, math.nan)
    rules = {}
    for name, kind in encoding.inputs:
        if kind == "number":
            truths = _TRUTHS if name in reading.booleans else {}
            rules[name] = CellRules({**truths, **blanks}, number_markers(reading))
        elif kind == "date":
            rules[name] = CellRules(blanks, date_markers(reading))
    for (name, _), matcher in zip(encoding.category_features, encoding.matchers, strict=True):
        rules[name] = CellRules(_category_codes(name, matcher, reading))
    return neutral_form(saved.algorithm, saved.model, rules)


def _category_codes(name: str, matcher: Matcher, reading: ModelReading) -> dict[str, float]:
    """The categories' own spellings, and those that engines give whole numbers and booleans."""
    booleans, markers = reading.booleans.get(name), set(reading.missing)
    spellings = [*matcher.exact, *(f"{text}.0" for text in matcher.exact)]
    spellings += [*_TRUTHS, "0.0", "1.0"] if booleans else []
    codes = {
        text: matcher.code(label_text(respelt(text, booleans)) if booleans else text)
        for text in spellings
        if text.strip() not in markers
    }
    return {text: code for text, code in codes.items() if code >= 0}
