"""The public tables, read with pandas so that Tellwhy and its peers get the same cells."""

import gzip
import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from models.core.contract import Training
    from models.core.data.table import Table

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


class Split(NamedTuple):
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


def our_table(cells: Any, *, text: bool = False) -> "Table":
    """From a frame or a matrix. Columns of strings are categories; with `text`, all are texts."""
    from models.core.data.table import Categorical, Feature, Table

    if isinstance(cells, np.ndarray):
        features = [Feature(f"x{column}", "number") for column in range(cells.shape[1])]
        return Table(features, np.ascontiguousarray(cells, np.float64))
    if text:
        texts = [cells[name].fillna("").tolist() for name in cells]
        features = [Feature(name, "text") for name in cells]
        return Table(features, np.empty((len(cells), 0)), texts=texts)
    numeric = cells.select_dtypes("number")
    others = [cells[name] for name in cells if name not in numeric]
    features = [Feature(name, "number" if name in numeric else "category") for name in cells]
    numbers = np.array(numeric, np.float64, order="C")
    coded = [
        Categorical(c.astype(np.int32), values.tolist()) for c, values in map(pd.factorize, others)
    ]
    return Table(features, numbers, coded)


def our_training(cells: Any, labels: Any = None, *, text: bool = False) -> "Training":
    from models.core.contract import Training
    from models.core.data.table import Categorical

    table = our_table(cells, text=text)
    if labels is None:
        return Training.of(table)
    codes, classes = pd.factorize(labels)
    return Training.of(table, Categorical(codes.astype(np.int32), classes.tolist()))


def usual_preparation(frame: Any) -> Any:
    """What a scikit-learn script puts before its estimator: impute, scale, one-hot encode."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric = list(frame.select_dtypes("number"))
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), one_hot),
            [name for name in frame if name not in numeric],
        ),
    )
