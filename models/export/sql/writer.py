"""The statement: a table's columns, then those that a scoring job would add."""

from collections.abc import Sequence

from models.core.data.labels import Label
from models.core.messages import shown
from models.export.form import NeutralForm, cannot_export, of_one_type
from models.export.names import free_names
from models.export.sql.dialects import Dialect
from models.export.sql.nesting import case
from models.export.sql.steps import Steps, check_width
from models.tasks.contract import Output


def write_sql(
    form: NeutralForm, dialect: Dialect, table: Sequence[str], other_columns: Sequence[str] = ()
) -> str:
    """`table` is its name, after any schema's. No added column is named as in `other_columns`."""
    inputs = [feature.name for feature in form.inputs]
    _check_distinct(inputs, dialect)
    added = [
        (output, output.column.format(key))
        for output, _ in form.outputs
        for key in output.keys or [""]
    ]
    check_width(len(inputs) + len(added), dialect)
    wanted = [name.replace("\0", "") for _, name in added]
    names = free_names(wanted, [*inputs, *other_columns], dialect.name_key, dialect.max_name_bytes)

    def select_list(results: Sequence[str]) -> str:
        return ",\n".join(
            f"  {_typed(result, output, dialect)} AS {dialect.identifier(name)}"
            for result, (output, _), name in zip(results, added, names, strict=True)
        )

    steps = Steps([each for _, expressions in form.outputs for each in expressions], dialect)
    source = ".".join(map(dialect.identifier, table))
    return dialect.statement(source, steps.query(), steps.results, select_list)


def _check_distinct(names: Sequence[str], dialect: Dialect) -> None:
    first: dict[object, str] = {}
    for name in names:
        if (other := first.setdefault(dialect.name_key(name), name)) != name:
            raise cannot_export(
                f"{dialect.title} takes {shown(other)} and {shown(name)} for one column. Rename "
                "one and train again, or use another dialect, or ONNX."
            )


def _typed(result: str, output: Output, dialect: Dialect) -> str:
    if output.labels:
        *others, last = (_literal(label, dialect) for label in of_one_type(output.labels))
        return case(((str(code), label) for code, label in enumerate(others)), last, result)
    return f"CAST({result} AS INTEGER)" if output.json_type is int else result


def _literal(label: Label, dialect: Dialect) -> str:
    if isinstance(label, str):
        return dialect.string(label)
    return dialect.number(label) if isinstance(label, float) else str(label).upper()
