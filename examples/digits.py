"""Handwritten digits: kNN on bitmaps. Your file is a zip of 0/1 text bitmaps named LABEL_N.txt."""

import io
import random
import zipfile

from walkthrough import call, own_file, train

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


def made_up_digits() -> bytes:
    file, hand = io.BytesIO(), random.Random(0)
    with zipfile.ZipFile(file, "w") as archive:
        for number in range(400):
            archive.writestr(f"{number % 10}_{number}.txt", shaky_digit(number % 10, hand))
    return file.getvalue()


content = own_file(__doc__) or made_up_digits()
dataset = call("POST", "/datasets", content=content)
ref, scores = train("knn", model="digits", dataset=dataset["id"], target="label")
print(f"{dataset['row_count']} digits: accuracy {scores['accuracy']:.1%}")

# One bitmap goes to the predict route as it is.
with zipfile.ZipFile(io.BytesIO(content)) as digits:
    bitmap = digits.read([name for name in digits.namelist() if name.endswith(".txt")][-1])
reply = call("POST", f"/models/{ref}/predict", files={"file": bitmap})
print(bitmap.decode().replace("0", " ").replace("1", "#"))
print("This is a", reply["predictions"][0]["label"])
