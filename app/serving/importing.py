"""Checks a model file from elsewhere, in a child process, before it is stored."""

from pathlib import Path

import orjson
from pydantic import ValidationError

from app.registry.blobs import Blob
from app.serving.card import About, card_of
from app.serving.rows import RowReader
from models.core.contract import Json
from models.core.model_file import load_model
from models.core.problems import Problem, damaged_model


def check_and_store(path: Path, blob: Blob) -> tuple[Json, int]:
    """The model's card and the file's size."""
    with path.open("rb") as file:
        saved = load_model(file)
        model = saved.model
        try:
            about = About.model_validate_json(orjson.dumps(saved.about), strict=True)
            table = RowReader(model.encoding.features, (), 1).read_rows([about.example])
            card = card_of(saved)
        except (ValidationError, Problem):
            raise damaged_model("what it says of itself does not fit the model") from None
        model.predict(model.encoding.encode(table)[0])
        return card, blob.write_file(file)
