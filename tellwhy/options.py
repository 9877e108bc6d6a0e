"""What a caller may ask of a training job, and the request that it becomes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from tellwhy.replies import Json
from tellwhy.values import column_name, label_text

Promote = bool | Literal["if_better"]
ReadOptions = Mapping[str, Any]
"""How to read a file, such as `{"header": False}`."""


class TrainingOptions(TypedDict, total=False):
    """The fields of a job. `group_by` and `time_by` go into its `evaluation`."""

    task: Literal["classification", "regression"] | None
    features: Iterable[Hashable] | None
    exclude: Iterable[Hashable] | None
    types: Mapping[Any, str] | None
    params: Mapping[str, Any] | None
    grid: Mapping[str, Sequence[Any]] | None
    metric: str | None
    costs: Mapping[Any, float] | None
    calibrate: bool | None
    coverage: float | None
    evaluation: Mapping[str, Any] | None
    group_by: Hashable | None
    time_by: Hashable | None
    seed: int
    promote: Promote
    force: bool
    time_limit_seconds: float | None


def training_fields(options: Mapping[str, Any]) -> Json:
    """The options as the API takes them, with columns and classes named as it names them."""
    fields = {name: value for name, value in options.items() if value is not None}
    evaluation = fields["evaluation"] = dict(fields.get("evaluation", {}))
    for split in ("group_by", "time_by"):
        if (column := fields.pop(split, evaluation.get(split))) is not None:
            evaluation[split] = column_name(column)
    if "target" in fields:
        fields["target"] = column_name(fields["target"])
    for name in fields.keys() & {"features", "exclude"}:
        columns = [fields[name]] if isinstance(fields[name], str) else fields[name]
        fields[name] = [*map(column_name, columns)]
    if "costs" in fields:
        fields["costs"] = {label_text(label): cost for label, cost in fields["costs"].items()}
    fields["types"] = {column_name(name): kind for name, kind in fields.get("types", {}).items()}
    return fields
