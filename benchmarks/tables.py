"""The public tables, as pandas frames, so that Tellwhy and its peers get the same cells."""

import csv
import gzip
import io
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from models.core.contract import Target, TaskName, Training
    from models.core.data.table import Table

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
_MAX_TRAINING_ROWS = 30_000


class Split(NamedTuple):
    """Two frames and their targets: strings for classes, floats for a regression."""

    train: Any
    train_labels: Any
    test: Any
    test_labels: Any


def _split(frame: Any, target: Any, held_out: Any = None) -> Split:
    """Every fourth row is the test, unless the data comes with a split of its own."""
    held_out = np.arange(len(frame)) % 4 == 3 if held_out is None else held_out
    labels = frame[target].astype(str).to_numpy(str)
    features = frame.drop(columns=target).rename(columns=str)
    return Split(features[~held_out], labels[~held_out], features[held_out], labels[held_out])


def _csv(name: str, target: Any, drop: tuple[Any, ...] = (), **options: Any) -> Split:
    return _split(pd.read_csv(DATA / name, **options).drop(columns=list(drop)), target)


def _arff(name: str) -> Split:
    head, _, body = (DATA / "weka" / name).read_text().lower().partition("\n@data")
    options = {"quotechar": "'", "skipinitialspace": True, "na_values": "?", "comment": "%"}
    frame = pd.read_csv(io.StringIO(body), header=None, keep_default_na=False, **options)
    assert frame.shape[1] == head.count("\n@attribute")
    return _split(frame, frame.columns[-1])


def adult(*, gaps: bool = True) -> Split:
    options = {"header": None, "skipinitialspace": True, "na_values": "?", "comment": "|"}
    parts = [pd.read_csv(DATA / "adult" / name, **options) for name in ("adult.data", "adult.test")]
    parts = [part if gaps else part.dropna() for part in parts]
    frame = pd.concat(parts, ignore_index=True)
    frame[14] = frame[14].str.rstrip(".")
    return _split(frame, 14, np.arange(len(frame)) >= len(parts[0]))


def letter() -> Split:
    frame = pd.read_csv(DATA / "letter/letter-recognition.data", header=None)
    return _split(frame, 0, np.arange(len(frame)) >= 16_000)


def reuters() -> Split:
    """Long news stories, of which one in fifteen is about grain."""
    paths = [DATA / f"weka/ReutersGrain-{part}.arff" for part in ("train", "test")]
    parts = [path.read_text().partition("@data")[2].strip().splitlines() for path in paths]
    cells = [line.replace("\\n", " ").rsplit(",", 1) for part in parts for line in part]
    return _split(pd.DataFrame(cells), 1, np.arange(len(cells)) >= len(parts[0]))


def digits() -> Split:
    with zipfile.ZipFile(DATA / "mlia/digits.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".txt")]
        pixels = [np.frombuffer(b"".join(archive.read(n).split()), np.uint8) - 48 for n in names]
    frame = pd.DataFrame(pixels).assign(label=[Path(name).name[0] for name in names])
    return _split(frame, "label", np.array(["test" in name for name in names]))


def mnist_images() -> tuple[Any, Any]:
    """The 10,000 test images as (rows, 784) bytes, and their labels."""
    images = gzip.decompress((DATA / "mnist/t10k-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((DATA / "mnist/t10k-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels, np.frombuffer(labels, np.uint8, offset=8)


def continuous(row_count: int, test_count: int = 100_000) -> Split:
    """Ten of the 30 columns bear on the class, in part through products, and it is noisy."""
    random = np.random.default_rng(0)
    cells = random.normal(size=(row_count + test_count, 30))
    signal = cells[:, :8] @ random.normal(size=8) + 2 * cells[:, 8] * cells[:, 9]
    labels = (signal + random.normal(size=len(cells)) > 0).astype(int)
    return Split(cells[:row_count], labels[:row_count], cells[row_count:], labels[row_count:])


TABLES: dict[str, Callable[[], Split]] = {
    "adult": adult,
    "letter": letter,
    "digits": digits,
    "covertype": lambda: _csv("covertype/train.csv", "Cover_Type", ("Id",)),
    "mnist": lambda: _csv("mnist/mnist_5k.csv.gz", 784, header=None),
    "titanic": lambda: _csv("titanic/train.csv", "Survived", ("PassengerId", "Name")),
    "wine": lambda: _csv("wine-quality/winequality-red.csv", "quality", sep=";"),
    "dating": lambda: _csv("mlia/datingTestSet.txt", 3, header=None, sep="\t"),
    "ecoli": lambda: _csv("messy/ecoli.data", 8, (0,), header=None, sep=r"\s+"),
    "auto": lambda: _csv("messy/Auto.csv", "origin", ("name",), na_values="?"),
    "iris": lambda: _csv("iris/iris.data", 4, header=None),
    "mushroom": lambda: _csv("mushroom/agaricus-lepiota.data", 0, header=None, na_values="?"),
    "raisin": lambda: _split(pd.read_excel(DATA / "xlsx/Raisin_Dataset.xlsx"), "Class"),
    "credit": lambda: _arff("credit-g.arff"),
    "diabetes": lambda: _arff("diabetes.arff"),
    "soybean": lambda: _arff("soybean.arff"),
    "vote": lambda: _arff("vote.arff"),
}

TEXTS: dict[str, Callable[[], Split]] = {
    "sms": lambda: _csv("sms/SMSSpamCollection", 0, header=None, sep="\t", quoting=3),
    "waimai": lambda: _csv("chinese-text/waimai_10k.csv", "label"),
}


def table_index() -> dict[str, dict[str, str]]:
    lines = (DATA / "tables/index.tsv").read_text().splitlines()
    return {entry["name"]: entry for entry in csv.DictReader(lines, delimiter="\t")}


def indexed_tables(task: "TaskName") -> dict[str, Callable[[], Split]]:
    """That task's tables in `tables/index.tsv`, typed and with columns left out as a job does.

    A random third is the test. A date is in seconds, and `attrs["types"]` has each column's type.
    """
    entries = (entry for entry in table_index().values() if entry["task"] == task)
    return {entry["name"]: partial(_indexed_table, entry) for entry in entries}


def read_by_pandas(name: str) -> Split:
    """One of those tables for a race, whose peers cannot import the service's readers.

    Every column that is not a number is a category, and classes are numbered.
    """
    entry = table_index()[name]
    frame = pd.read_csv(DATA / f"tables/{name}.csv.gz", na_values=" ", low_memory=False)
    frame = frame.drop(columns=[*filter(None, entry["drop"].split(","))])
    frame = frame.sample(frac=1, random_state=0)
    target, is_number = frame.pop(entry["target"]), entry["task"] == "regression"
    truth = target.to_numpy(float) if is_number else pd.factorize(target, sort=True)[0]
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    frame.columns = [f"x{column}" for column in range(frame.shape[1])]
    return _with_a_third_to_test(frame, truth)


def _with_a_third_to_test(frame: Any, truth: Any) -> Split:
    third = len(frame) // 3
    test, train = slice(third), slice(third, third + _MAX_TRAINING_ROWS)
    return Split(frame.iloc[train], truth[train], frame.iloc[test], truth[test])


def _indexed_table(entry: dict[str, str]) -> Split:
    from app.datasets.ingest import ingest
    from app.datasets.options import Limits, ReadOptions
    from app.datasets.storage.table import StoredTable
    from app.training.columns import ColumnSelector
    from models.core.data.table import Feature

    parts: dict[int, bytes] = {}
    path, target = DATA / f"tables/{entry['name']}.csv.gz", entry["target"]
    description = ingest(path, ReadOptions(), Limits(), parts.__setitem__)
    features, _ = ColumnSelector(description, {}).features(
        None, target, {*entry["drop"].split(",")}
    )
    is_number = entry["task"] == "regression"
    features.append(Feature(target, "number" if is_number else "category"))
    frame = _frame_of(StoredTable(description, parts.__getitem__).table(features)[0])
    frame = frame.dropna(subset=target).sample(frac=1, random_state=0)
    truth = frame.pop(target).to_numpy(float if is_number else str)
    return _with_a_third_to_test(frame, truth)


def _frame_of(table: "Table") -> Any:
    numbers, texts = iter(table.numbers.T), iter(table.texts)
    categories = (
        np.array([*map(str, values), np.nan], object)[codes] for codes, values in table.categories
    )
    columns = {"number": numbers, "date": numbers, "category": categories, "text": texts}
    frame = pd.DataFrame({name: next(columns[kind]) for name, kind in table.features})
    frame.attrs["types"] = dict(table.features)
    return frame


def our_table(cells: Any, *, text: bool = False) -> "Table":
    """From a frame or a matrix. Strings are categories, or with `text` texts, unless typed."""
    from models.core.data.table import Categorical, Feature, Table

    if isinstance(cells, np.ndarray):
        features = [Feature(f"x{column}", "number") for column in range(cells.shape[1])]
        return Table(features, np.ascontiguousarray(cells, np.float64))
    types = dict.fromkeys(cells.select_dtypes("number"), "number") | cells.attrs.get("types", {})
    features = [Feature(name, "text" if text else types.get(name, "category")) for name in cells]
    numbers = np.array(cells[[f.name for f in features if f.is_numeric]], np.float64, order="C")
    factorised = [pd.factorize(cells[name]) for name, kind in features if kind == "category"]
    coded = [Categorical(codes.astype(np.int32), values.tolist()) for codes, values in factorised]
    texts = [cells[name].fillna("").tolist() for name, kind in features if kind == "text"]
    return Table(features, numbers, coded, texts)


def our_target(labels: Any) -> "Target":
    """Floats are numbers to predict, and anything else is classes."""
    from models.core.data.table import Categorical

    if labels is None:
        return None
    if labels.dtype.kind == "f":
        # A copy, since pandas' arrays are read-only, and kernels would compile again for those.
        return np.array(labels, np.float64)
    codes, classes = pd.factorize(labels)
    return Categorical(codes.astype(np.int32), classes.tolist())


def our_training(cells: Any, labels: Any = None, *, text: bool = False) -> "Training":
    from models.core.contract import Training

    return Training.of(our_table(cells, text=text), our_target(labels))


def usual_preparation(frame: Any) -> Any:
    """What a scikit-learn script puts before its estimator: impute, scale, one-hot encode."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric = list(frame.select_dtypes("number"))
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=1000)
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot),
            [name for name in frame if name not in numeric],
        ),
    )
