"""A model's report: one self-contained HTML page, with no script."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.reports.canvas import Drawing, percent, rendered, short
from app.reports.pictures import drawings_of
from app.serving.card import ModelMetadata
from models.core.data.labels import label_text
from models.core.model_file import ModelFile

_UNDEFINED = "–"
_TREE_DEPTH = 3


def _value(value: Any) -> str:
    """A cell or a figure, rounded for reading."""
    if value is None:
        return _UNDEFINED
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    return short(label_text(value), 80)


_TEMPLATES = Environment(
    loader=PackageLoader("app.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "percent": lambda share: _UNDEFINED if share is None else percent(share),
    "value": _value,
    "label": lambda label: short(label, 80),
    "thousands": "{:,}".format,
}


def render_report(saved: ModelFile, name: str, version: int) -> str:
    about = ModelMetadata(**saved.about)
    drawings = drawings_of(saved.model, about, _TREE_DEPTH)
    return _TEMPLATES.get_template("report.html").render(
        name=name,
        version=version,
        algorithm=saved.algorithm,
        task_name=saved.model.task,
        features=saved.model.encoding.inputs,
        classes=saved.model.classes,
        params=saved.model.fitted.params,
        about=about,
        pictures={picture: _inline_svg(drawing) for picture, drawing in drawings.items()},
    )


def _inline_svg(drawing: Drawing) -> Markup:
    """Matplotlib has escaped the text. Its groups' ids would repeat from picture to picture."""
    svg = rendered(drawing, "svg").decode()
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))
