"""The model file: an uncompressed `.npz` of named arrays, a JSON header and a checksum."""

import hashlib
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from models import ALGORITHMS, algorithm_named
from models.core.contract import Algorithm, Json, Model, TaskName
from models.core.data.date_parts import DatePart
from models.core.data.encoding import Encoding
from models.core.data.labels import Label, label_text
from models.core.data.table import Feature
from models.core.data.vocabulary import Vocabulary
from models.core.fitted_state import FittedState
from models.core.problems import damaged_model
from models.core.views import Curve

FORMAT_VERSION = 2
_READABLE_VERSIONS = range(1, FORMAT_VERSION + 1)

_HEADER = "_header"
_CHECKSUM = "_sha256"


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format_version: int
    algorithm: str
    task: TaskName | None = None
    """Format 1 has no task, as each algorithm served one, no calibration and no date parts."""
    calibration: Json = {}
    features: list[Feature]
    date_parts: list[DatePart] = []
    levels: list[list[Label]]
    vocabularies: list[list[str]]
    classes: list[Label]
    params: Json
    facts: Json
    curves: list[Curve]
    about: Json


class ModelFile(NamedTuple):
    algorithm: Algorithm[Any]
    model: Model
    about: Json
    """What travels with the model without changing its answers, such as its evaluation."""


def save_model(saved: ModelFile, destination: IO[bytes]) -> None:
    encoding, fitted = saved.model.encoding, saved.model.fitted
    header = {
        "format_version": FORMAT_VERSION,
        "algorithm": saved.algorithm.name,
        "task": saved.model.task,
        "calibration": saved.model.calibration.model_dump(),
        "features": [list(feature) for feature in encoding.inputs],
        "date_parts": [list(part) for part in encoding.date_parts],
        "levels": encoding.levels,
        "vocabularies": [list(vocabulary.words) for vocabulary in encoding.vocabularies],
        "classes": saved.model.classes,
        "params": fitted.params,
        "facts": fitted.facts,
        "curves": fitted.curves,
        "about": saved.about,
    }
    text = orjson.dumps(header, option=orjson.OPT_SERIALIZE_NUMPY)
    arrays: dict[str, Any] = {**fitted.arrays, _HEADER: np.frombuffer(text, np.uint8)}
    # The checksum is worked out while the arrays are written.
    with zipfile.ZipFile(destination, "w") as archive, ThreadPoolExecutor(1) as pool:
        checksum = pool.submit(_checksum, arrays)
        for name, array in arrays.items():
            _write_array(archive, name, array)
        _write_array(archive, _CHECKSUM, np.frombuffer(checksum.result(), np.uint8))


def _write_array(archive: zipfile.ZipFile, name: str, array: NDArray[Any]) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)


def load_model(source: IO[bytes]) -> ModelFile:
    arrays = _read_arrays(source)
    stated = arrays.pop(_CHECKSUM, None)
    if stated is None or _HEADER not in arrays or stated.tobytes() != _checksum(arrays):
        raise damaged_model("its checksum does not match")
    header = _read_header(arrays.pop(_HEADER).tobytes())
    algorithm = algorithm_named(header.algorithm)
    if (task := header.task or algorithm.tasks[0]) not in algorithm.tasks:
        raise damaged_model(f"{algorithm.name} does not do {task}")
    model_class = algorithm.model_for(task)
    vocabularies = [*map(Vocabulary, header.vocabularies)]
    encoding = Encoding(header.features, header.levels, vocabularies, header.date_parts)
    if (
        not header.features
        or len({feature.name for feature in encoding.features}) < len(encoding.features)
        or not {Feature(part.date, "date") for part in header.date_parts} <= {*header.features}
        or len(encoding.category_features) != len(header.levels)
        or len(encoding.text_features) != len(header.vocabularies)
        or bool(header.classes) != model_class.has_classes
        or len(set(map(label_text, header.classes))) < len(header.classes)
    ):
        raise damaged_model("its features and classes do not fit together")
    try:
        algorithm.params.model_validate(header.params)
        calibration = model_class.calibration.model_validate(header.calibration)
    except ValidationError as error:
        raise damaged_model(f"its parameters are not those of {algorithm.name}") from error
    fitted = FittedState(header.params, arrays, header.facts, header.curves)
    model = model_class(encoding, header.classes, fitted).with_calibration(calibration)
    return ModelFile(algorithm, model, header.about)


def _checksum(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.digest()


def _read_arrays(source: IO[bytes]) -> dict[str, NDArray[Any]]:
    file_size = source.seek(0, 2)
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            if sum(m.file_size for m in members) > file_size:
                raise damaged_model("it unpacks to more than its own size")
            return {
                member.filename.removesuffix(".npy"): np.lib.format.read_array(
                    archive.open(member), allow_pickle=False
                )
                for member in members
            }
    except (zipfile.BadZipFile, ValueError, EOFError, MemoryError, OSError, RuntimeError) as error:
        raise damaged_model("it is cut short, damaged, or another kind of file") from error


def _read_header(text: bytes) -> _Header:
    try:
        fields = orjson.loads(text)
        if isinstance(fields, dict) and fields.get("format_version") not in _READABLE_VERSIONS:
            raise damaged_model("it was written by a newer Tellwhy; upgrade this service")
        header = _Header.model_validate(fields)
    except ValueError as error:
        raise damaged_model("its header is malformed") from error
    if header.algorithm not in ALGORITHMS:
        raise damaged_model(f"this service has no algorithm named {header.algorithm!r}")
    return header
