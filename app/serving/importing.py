"""Checks a model file from elsewhere, in a child process, before it is stored."""

import shutil
from collections.abc import Iterator, Sized
from functools import partial
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from app.registry.blob_files import write_file
from app.registry.blobs import Blob
from app.serving.card import ModelMetadata, card_of, profile_of
from app.serving.rows import RowReader
from models.core.contract import Json
from models.core.model_file import ModelFile, load_model
from models.core.problems import Problem, damaged_model
from models.monitoring.counting import RowCounter
from models.tasks import task_named


def check_and_store(path: Path, blob: Blob) -> tuple[Json, Json | None, int]:
    """The model's card and profile, and the file's size."""
    with path.open("rb") as file:
        saved = load_model(file)
        model = saved.model
        try:
            about = ModelMetadata.model_validate_json(orjson.dumps(saved.about), strict=True)
            TypeAdapter(task_named(model.task).evaluation_type | None).validate_python(
                about.evaluation
            )
            table = RowReader(model.encoding.inputs, (), 1).read_rows([about.example])
            card = card_of(saved)
            RowCounter(profile_of(saved), model.encoding)
        except (ValueError, Problem):
            raise damaged_model("what it says of itself does not fit the model") from None
        if any(not one or len(one) != len(other) for one, other in _paired_lists(saved)):
            raise damaged_model("its scores do not fit together")
        model.predict(model.encoding.encode(table)[0])
        file.seek(0)
        return card, saved.about.get("profile"), write_file(blob, partial(shutil.copyfileobj, file))


def _paired_lists(saved: ModelFile) -> Iterator[tuple[Sized, Sized]]:
    """Those that a picture draws against each other."""
    yield from ((curve["values"], curve["scores"]) for curve in saved.model.fitted.curves)
    if evaluation := saved.about["evaluation"]:
        yield from task_named(saved.model.task).paired_lists(evaluation)
