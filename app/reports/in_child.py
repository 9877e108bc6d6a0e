"""Rendering as it runs in a child process. The API process itself never loads Matplotlib."""

import orjson

from app.datasets.description import ColumnInfo
from app.datasets.in_child import open_table
from app.errors import NotFound
from app.registry.database import Database
from app.registry.lookup import dataset_name
from app.registry.refs import StoredVersion
from app.reports.kinds import Picture, PictureFormat
from app.serving.served import load_stored
from models.core.messages import hint
from models.core.problems import Problem

_MAX_COLOURS = 30


def model_structure(database: Database, stored: StoredVersion) -> bytes:
    return orjson.dumps(load_stored(database, stored).model.structure())


def model_as_text(database: Database, stored: StoredVersion, format: str) -> bytes:
    saved = load_stored(database, stored)
    exports = saved.algorithm.exports
    if format not in exports:
        offered = f"It has {' and '.join(exports)}." if exports else "Use /structure."
        raise NotFound("no_such_format", f"This model has no such text form. {offered}")
    return exports[format](saved.model).encode()


def model_picture(
    database: Database, stored: StoredVersion, picture: Picture, format: PictureFormat, depth: int
) -> bytes:
    from app.reports.pictures import draw_model

    return draw_model(load_stored(database, stored), picture, format, depth)


def model_report(database: Database, stored: StoredVersion) -> bytes:
    from app.reports.report import render_report

    saved = load_stored(database, stored)
    with database.transaction() as session:
        # Version 0.1.0 did not store the name with the model.
        file_name = saved.about.get("dataset_name") or dataset_name(session, saved.about["dataset"])
    return render_report(saved, stored.name, stored.version, file_name).encode()


def scatter_plot(
    database: Database,
    dataset_id: str,
    x: str | None,
    y: str | None,
    colour: str | None,
    format: PictureFormat,
) -> bytes:
    from app.reports.pictures import draw_scatter

    dataset = open_table(database, dataset_id)
    columns = {column.name: column for column in dataset.description.columns}
    for parameter, name in {"x": x, "y": y, "colour": colour}.items():
        if name is not None and name not in columns:
            message = f"The dataset has no column {name!r}. {hint(name, list(columns))}"
            raise Problem("unknown_column", message, ["query", parameter])
    if colour is None:
        classes = [c.name for c in columns.values() if _is_classes(c) and c.name not in (x, y)]
        colour = classes[-1] if classes and len(columns) > 2 else None
    spare = [name for name in columns if name not in (x, y, colour)]
    spare.sort(key=lambda name: columns[name].type != "number")
    axes = [name for name in (x or (spare and spare.pop(0)), y or (spare and spare.pop(0))) if name]
    table, _ = dataset.table([columns[name].feature for name in dict.fromkeys(axes)])
    return draw_scatter(table, None if colour is None else dataset.labels(colour), colour, format)


def _is_classes(column: ColumnInfo) -> bool:
    is_codes = column.type == "number" and column.profile.whole
    return (
        bool(column.type == "category" or is_codes) and 2 <= column.profile.distinct <= _MAX_COLOURS
    )
