"""Handwritten digits: kNN on bitmaps. Your file is a zip of 0/1 text bitmaps named LABEL_N.txt."""

import random
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from walkthrough import client, own_file

# The strokes of a seven-segment display, as (top, left, bottom, right), and each digit's strokes.
STROKES = [
    (1, 3, 3, 12), (1, 10, 8, 12), (7, 10, 14, 12), (12, 3, 14, 12),
    (7, 3, 14, 5), (1, 3, 8, 5), (7, 3, 9, 12),
]  # fmt: skip
DIGITS = ["012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356"]


def shaky_digit(digit: int, hand: random.Random) -> str:
    boxes = [[edge + hand.choice((0, 0, 1)) for edge in STROKES[int(s)]] for s in DIGITS[digit]]

    def ink(y: int, x: int) -> str:
        inside = any(top <= y < bottom and left <= x < right for top, left, bottom, right in boxes)
        return "01"[inside != (hand.random() < 0.02)]

    return "\n".join("".join(ink(y, x) for x in range(16)) for y in range(16))


def made_up_digits(path: Path) -> Path:
    hand = random.Random(0)
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(400):
            archive.writestr(f"{number % 10}_{number}.txt", shaky_digit(number % 10, hand))
    return path


with TemporaryDirectory() as folder:
    file = own_file() or made_up_digits(Path(folder, "digits.zip"))
    model = client.train(file, model="digits", target="label", algorithm="knn")
    print(f"{model.card['row_count']} digits: accuracy {model.card['evaluation']['accuracy']:.1%}")

    # One bitmap is predicted as it is.
    with zipfile.ZipFile(file) as digits:
        names = [name for name in digits.namelist() if name.endswith(".txt")]
        bitmap = Path(digits.extract(names[-1], folder))
    print(bitmap.read_text().replace("0", " ").replace("1", "#"))
    print("This is a", client.predict(model, bitmap)[0]["prediction"])
