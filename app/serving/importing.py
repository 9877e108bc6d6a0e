"""Checks a model file from elsewhere, in a child process, before it is stored."""

import shutil
from collections.abc import Iterator, Sized
from functools import partial
from pathlib import Path

import orjson
from pydantic import ValidationError

from app.registry.blob_files import write_file
from app.registry.blobs import Blob
from app.serving.card import ModelMetadata, card_of
from app.serving.rows import RowReader
from models.core.contract import Json
from models.core.model_file import ModelFile, load_model
from models.core.problems import Problem, damaged_model


def check_and_store(path: Path, blob: Blob) -> tuple[Json, int]:
    """The model's card and the file's size."""
    with path.open("rb") as file:
        saved = load_model(file)
        model = saved.model
        try:
            about = ModelMetadata.model_validate_json(orjson.dumps(saved.about), strict=True)
            table = RowReader(model.encoding.features, (), 1).read_rows([about.example])
            card = card_of(saved)
        except (ValidationError, Problem):
            raise damaged_model("what it says of itself does not fit the model") from None
        if any(not one or len(one) != len(other) for one, other in _paired_lists(saved, about)):
            raise damaged_model("its scores do not fit together")
        model.predict(model.encoding.encode(table)[0])
        file.seek(0)
        return card, write_file(blob, partial(shutil.copyfileobj, file))


def _paired_lists(saved: ModelFile, about: ModelMetadata) -> Iterator[tuple[Sized, Sized]]:
    """Those that a picture draws against each other."""
    yield from ((curve["values"], curve["scores"]) for curve in saved.model.fitted.curves)
    if scores := about.scores:
        labels, counts = scores["confusion_matrix"]["labels"], scores["confusion_matrix"]["counts"]
        yield labels, counts
        yield from ((labels, row) for row in counts)
        for curve in scores["roc_curves"]:
            yield curve["false_positive_rates"], curve["true_positive_rates"]
