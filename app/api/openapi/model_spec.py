"""One model's own OpenAPI spec, with its real features, categories and classes."""

from collections.abc import Sequence

from app.api.http.problems import ProblemRead
from app.api.openapi.service_spec import PROBLEM_RESPONSE, named_schemas, schema_reference
from app.api.schemas import prediction_schema, predictions_schema
from app.serving.served import ServedModel
from models.core.contract import Json
from models.core.data.labels import Label

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def model_spec(served: ServedModel, ref: str) -> Json:
    name, algorithm = served.stored.name, served.saved.algorithm
    prediction = prediction_schema(algorithm.name, served.model.task)
    schemas = named_schemas(ProblemRead, predictions_schema("PredictReply", prediction))
    fields = schemas[prediction.__name__]["properties"]
    for output in served.outputs.parts:
        if output.labels:
            fields[output.field] = {"type": _types_of(output.labels), "enum": list(output.labels)}
        elif output.keys:
            numbers = {key: {"type": "number"} for key in output.keys}
            schemas[output.field.title()] = _object(numbers, list(numbers))
            fields[output.field] = schema_reference(output.field.title())
    schemas["Row"] = _row_schema(served)
    rows = {
        "type": "array",
        "items": schema_reference("Row"),
        "minItems": 1,
        "maxItems": served.reader.max_rows,
    }
    ids = {"type": "array", "items": {"type": "string"}, "description": "Keeps the rows."}
    explain = {"type": "boolean", "default": False}
    schemas["PredictRequest"] = _object({"rows": rows, "explain": explain, "ids": ids}, ["rows"])
    example = {"rows": [served.saved.about["example"]], "explain": False}
    request = {"schema": schema_reference("PredictRequest"), "example": example}
    reply = {"application/json": {"schema": schema_reference("PredictReply")}}
    operation = {
        "operationId": "predict",
        "tags": ["predictions"],
        "summary": "Predict",
        "security": [{"key": []}, {}],
        "requestBody": {"required": True, "content": {"application/json": request}},
        "responses": {
            "200": {"description": "One prediction for each row.", "content": reply},
            **dict.fromkeys(("401", "404", "413", "422", "429", "503"), PROBLEM_RESPONSE),
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": name, "version": str(served.stored.version), "summary": algorithm.title},
        "paths": {f"/v1/models/{ref}/predict": {"post": operation}},
        "components": {
            "schemas": schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _row_schema(served: ServedModel) -> Json:
    encoding = served.model.encoding
    by_type: dict[str, Json] = {
        "number": {"type": ["number", "null"]},
        "date": {"type": ["string", "null"], "description": "An ISO 8601 date, or date and time."},
        "text": {"type": ["string", "null"], "description": "Free text."},
    }
    cells = {name: by_type.get(kind) for name, kind in encoding.inputs}
    for feature, levels in zip(encoding.category_features, encoding.levels, strict=True):
        # Not an enum: a client must be able to send a category that training did not see.
        is_listed = feature.name in served.limited_disclosure.short_lists
        known = {"examples": list(levels)} if is_listed else {}
        description = f"A category. The model knows {len(levels):,}; another counts as missing."
        types = [*_types_of(levels or [""]), "null"]
        cells[feature.name] = {"type": types, "description": description, **known}
    return _object(cells, list(cells))


def _types_of(labels: Sequence[Label]) -> list[str]:
    return sorted({_JSON_TYPES[type(label)] for label in labels})


def _object(properties: Json, required: list[str]) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
