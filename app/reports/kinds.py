"""What can be drawn. The API process imports this, so it stays free of Matplotlib."""

from typing import Literal

Picture = Literal[
    "tree",
    "clusters",
    "confusion",
    "roc",
    "calibration",
    "predicted",
    "choice",
    "importance",
    "dependence",
]
PictureFormat = Literal["svg", "png"]

MEDIA_TYPES: dict[PictureFormat, str] = {"svg": "image/svg+xml", "png": "image/png"}

DEFAULT_TREE_DEPTH = 4
MAX_TREE_DEPTH = 8
