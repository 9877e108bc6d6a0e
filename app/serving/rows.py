"""Validates JSON rows against a schema built from one model's features."""

from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, from_json
from pydantic_core import core_schema as schema

from app.datasets.model_reading import ModelReading
from app.errors import InvalidFields, Malformed
from app.serving.ids import checked_ids
from app.serving.respelling import Respeller
from models.core.arrays import Floats
from models.core.data.dates import seconds_from_iso
from models.core.data.labels import label_text
from models.core.data.table import Categorical, Feature, Table
from models.core.messages import hint, listed, shown
from models.core.problems import Location, Problem, TooLarge

_MAX_ERRORS = 6
# Validation reports every wrong place in a row, which past this many would hold up other requests.
_MANY_ERRORS = 1000
_MANY_FEATURES = 1000
_WRONG_SHAPE = ("dict_type", "tuple_type")


def _nullable(expected: str, *choices: schema.CoreSchema) -> schema.CoreSchema:
    return schema.union_schema(
        [choices[0], schema.none_schema(), *choices[1:]],
        mode="left_to_right",
        custom_error_type="invalid_value",
        custom_error_message=f"send {expected}, or null if it is missing",
    )


_STRING = schema.str_schema(strict=True)
_BOOLEAN = schema.bool_schema(strict=True)
_FINITE = schema.float_schema(strict=True, allow_inf_nan=False)
_SCALARS = (_STRING, _BOOLEAN, schema.int_schema(strict=True), _FINITE)
_NUMBERS = (_FINITE, schema.chain_schema([_STRING, schema.float_schema(allow_inf_nan=False)]))
_ZERO_OR_ONE = _nullable("a finite number or a boolean", *_NUMBERS, _BOOLEAN)
_VALUE_SCHEMAS = {
    "number": _nullable("a finite number", *_NUMBERS),
    "date": _nullable(
        "an ISO 8601 date such as 2024-12-31",
        schema.no_info_after_validator_function(seconds_from_iso, _STRING),
    ),
    "category": _nullable("a string, a finite number or a boolean", *_SCALARS),
    "text": _nullable(
        "a string",
        _STRING,
        *(schema.no_info_after_validator_function(label_text, scalar) for scalar in _SCALARS[1:]),
    ),
}


class FormattedValues(Exception):
    """The rows hold strings, such as "1,5", that only a reader in a child process can judge."""


class RowReader:
    """Turns JSON rows, as objects or arrays, into a `Table`. Keys in `ignored` may be present."""

    def __init__(
        self,
        features: Sequence[Feature],
        ignored: Collection[str],
        max_rows: int,
        reading: ModelReading | None = None,
        is_in_child: bool = False,
    ) -> None:
        self._arguments = features, ignored, max_rows, reading
        self.reading, self._is_in_child = reading, is_in_child
        reading = reading or ModelReading()
        respeller = Respeller(features, reading)
        self._respell = respeller.apply if respeller.is_needed else None
        self.features = features
        self.max_rows = max_rows
        self.takes_only_numbers = all(feature.type == "number" for feature in features)
        self._names = [feature.name for feature in features]
        pick = itemgetter(*self._names)
        self._as_tuple = pick if len(features) > 1 else lambda row: (pick(row),)
        self._numeric = [i for i, feature in enumerate(features) if feature.is_numeric]
        self._categories = [i for i, feature in enumerate(features) if feature.type == "category"]
        self._texts = [i for i, feature in enumerate(features) if feature.type == "text"]
        values = [
            _ZERO_OR_ONE if kind == "number" and name in reading.booleans else _VALUE_SCHEMAS[kind]
            for name, kind in features
        ]
        # Each use of a schema takes a kilobyte, and a reference to one is a little slower.
        shared = {f"value-{id(each)}": each for each in values if len(values) > _MANY_FEATURES}
        if shared:
            references = {name: schema.definition_reference_schema(name) for name in shared}
            values = [references[f"value-{id(each)}"] for each in values]
        field_of = {id(each): schema.typed_dict_field(each) for each in values}
        fields = {name: field_of[id(each)] for name, each in zip(self._names, values, strict=True)}
        unused = schema.typed_dict_field(schema.any_schema(), required=False)
        fields |= {name: unused for name in ignored if name not in fields}
        row = schema.union_schema(
            [
                (schema.tuple_schema(values, fail_fast=len(values) > _MANY_ERRORS), "array"),
                (schema.typed_dict_schema(fields, extra_behavior="forbid"), "object"),
            ],
            mode="left_to_right",
        )
        rows = schema.list_schema(row, min_length=1, max_length=max_rows, fail_fast=True)
        body = {
            "rows": schema.typed_dict_field(rows),
            "explain": schema.typed_dict_field(schema.nullable_schema(_BOOLEAN), required=False),
            "ids": schema.typed_dict_field(schema.any_schema(), required=False),
        }
        self.known_columns = fields.keys()
        definitions: list[Any] = [{**each, "ref": name} for name, each in shared.items()]
        request = schema.typed_dict_schema(body, extra_behavior="forbid")
        self._validator = SchemaValidator(schema.definitions_schema(request, definitions))

    def __reduce__(self) -> tuple[Any, ...]:
        """A reader is pickled only to be sent to a child process."""
        return RowReader, (*self._arguments, True)

    def read_json(self, body: bytes) -> tuple[Table, bool, list[str] | None]:
        """The rows of a predict request, whether it asks for explanations, and its ids."""
        try:
            request = self._validator.validate_python(self._with_array_rows(_parsed(body)))
        except ValidationError as error:
            self._check_formatted(error)
            request = self._validate_formatted(_parsed(body))
        if (ids := request.get("ids")) is not None:
            ids = checked_ids(ids, len(request["rows"]))
        return self._table(request["rows"]), request.get("explain") or False, ids

    def read_rows(self, rows: Sequence[Any]) -> Table:
        try:
            request = self._validator.validate_python({"rows": rows})
        except ValidationError as error:
            self._check_formatted(error)
            request = self._validate_formatted({"rows": rows})
        return self._table(request["rows"])

    def read_numbers(self, matrix: Floats) -> Table:
        """Rows for a model whose features are all numbers. The matrix may be changed."""
        table = Table(self.features, matrix)
        return self._respell(table) if self._respell else table

    def _check_formatted(self, error: ValidationError) -> None:
        """Raise unless the error may be over a formatted value, and this process can read those."""
        refused = (d["input"] for d in error.errors() if d["type"] == "invalid_value")
        if self.reading is None or str not in map(type, refused):
            raise self._problem(error) from None
        if not self._is_in_child:
            raise FormattedValues from None

    def _validate_formatted(self, request: dict[str, Any]) -> Any:
        from app.datasets.inference.formatted_values import make_plain

        assert self.reading
        make_plain(request["rows"][: self.max_rows], self.features, self.reading)
        try:
            return self._validator.validate_python(request)
        except ValidationError as error:
            raise self._problem(error) from None

    def _with_array_rows(self, request: Any) -> Any:
        """Objects that hold just the features become arrays, which validate far more quickly."""
        try:
            if type(rows := request["rows"]) is list and {*map(len, rows)} == {len(self._names)}:
                request["rows"] = [*map(self._as_tuple, rows)]
                return request
        except (KeyError, TypeError):
            pass  # Whatever else it is, validation will accept it or say what is wrong.
        if type(request) is dict and type(rows := request.get("rows")) is list:
            self._refuse_many_wrong_keys(rows)
        return request

    def _refuse_many_wrong_keys(self, rows: list[Any]) -> None:
        many_keys = _MANY_ERRORS - len(self._names)
        for position, row in enumerate(rows):
            if type(row) is dict and len(row) > many_keys:
                unknown = [key for key in row if key not in self.known_columns]
                absent = [name for name in self._names if name not in row]
                if len(wrong := unknown + absent) > _MANY_ERRORS:
                    kind = "extra_forbidden" if unknown else "missing"
                    loc = "rows", position, "object", wrong[0]
                    raise self._describe(
                        {"type": kind, "loc": loc, "msg": "", "input": row}, absent
                    )

    def _table(self, rows: list[Any]) -> Table:
        if dict in map(type, rows):
            rows = [self._as_tuple(row) if type(row) is dict else row for row in rows]
        if len(self._numeric) == len(self._names):
            table = Table(self.features, np.array(rows, np.float64))
            return self._respell(table) if self._respell else table
        columns = list(zip(*rows, strict=True))
        numbers = np.array([columns[column] for column in self._numeric], np.float64)
        table = Table(
            self.features,
            numbers.reshape(-1, len(rows)).T.copy(),
            [Categorical.of(columns[column]) for column in self._categories],
            [columns[column] for column in self._texts],
        )
        return self._respell(table) if self._respell else table

    def _problem(self, error: ValidationError) -> Problem:
        details = error.errors(include_url=False)
        first = details[0]
        if first["loc"] == ("rows",) and first["type"] == "too_long":
            return too_many_rows(self.max_rows)
        # Each row was tried as an object and as an array; only the shape that it has matters.
        relevant = [d for d in details if len(d["loc"]) != 3 or d["type"] not in _WRONG_SHAPE]
        # A misspelt key is reported as unknown and as missing. Unknown is the more useful.
        relevant.sort(key=lambda detail: detail["type"] != "extra_forbidden")
        absent = [str(detail["loc"][-1]) for detail in relevant if detail["type"] == "missing"]
        count = _MAX_ERRORS if len(self._names) <= _MANY_ERRORS else 1
        problems = [self._describe(d, absent) for d in (relevant or [first])[:count]]
        return InvalidFields(problems)

    def _describe(self, detail: ErrorDetails, absent: list[str]) -> Problem:
        loc, kind, given = list(detail["loc"]), detail["type"], detail["input"]
        if len(loc) < 3:
            empty = kind == "too_short"
            advice = "it is empty; send at least one row" if empty else detail["msg"].lower()
            example = 'A request looks like {"rows": [{"feature": "value"}], "explain": false}.'
            name = loc[0] if loc else "The body"
            return Problem("invalid_request", f"{name}: {advice}. {example}", loc)
        row: Location = loc[:2]
        where = f"rows[{loc[1]}]"
        if kind in _WRONG_SHAPE:
            message = f"{where} must be an object keyed by feature name, or an array."
            return Problem("invalid_row", message, row)
        if loc[2] == "array" and kind in ("missing", "too_long"):
            return Problem(
                "invalid_row",
                f"{where} has {len(given)} values, but the model has {len(self._names)} "
                f"features: {listed(self._names)}.",
                row,
            )
        field = self._names[loc[3]] if isinstance(loc[3], int) else loc[3]
        if kind == "missing":
            message = f"{where} lacks the feature {field!r}; send null if its value is missing."
            return Problem("missing_feature", message, [*row, field])
        if kind == "extra_forbidden":
            advice = hint(field, absent or self._names)
            message = f"{where} has the unknown key {shown(field)}. {advice}"
            return Problem("unknown_feature", message, [*row, field])
        message = f"{where}, field {field!r}, is {shown(given)}: {detail['msg']}."
        return Problem("invalid_value", message, [*row, field])


def _parsed(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass
    try:
        # pydantic's slower parser reads NaN and 1e999, so validation can say where they stand.
        return from_json(body)
    except ValueError as error:
        raise Malformed("invalid_json", f"Invalid JSON: {error}.") from None


def too_many_rows(max_rows: int) -> TooLarge:
    return TooLarge(
        "too_many_rows",
        f"This request takes at most {max_rows:,} rows. Send several, or use a scoring job.",
    )
