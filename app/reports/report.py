"""A model's report: one self-contained HTML page, with no script."""

import re
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.reports.canvas import PHONE_INCHES, Drawing, percent, rendered, short
from app.reports.classification import commonest_mix_ups
from app.reports.outline import outline_of
from app.reports.pictures import drawings_of
from app.reports.wording import plain_warning
from app.serving.card import ModelMetadata
from models import ALGORITHMS, algorithm_named
from models.core.data.labels import label_text
from models.core.messages import rounded
from models.core.model_file import ModelFile
from models.tasks import task_named

_UNDEFINED = "–"
_TREE_DEPTH = 3
_PAGE_INCHES = 9.3


def _value(value: Any) -> str:
    """A cell or a figure, rounded for reading."""
    if value is None:
        return _UNDEFINED
    if isinstance(value, float):
        return rounded(value)
    return short(label_text(value), 80)


def _inline_svg(drawing: Drawing, **options: Any) -> Markup:
    """Matplotlib has escaped the text. Its groups' ids would repeat from picture to picture."""
    svg = rendered(partial(drawing, **options), "svg").decode()
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))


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
    "plain": plain_warning,
    "svg": _inline_svg,
    "mix_ups": commonest_mix_ups,
}
_TEMPLATES.globals |= {"PHONE_INCHES": PHONE_INCHES, "PAGE_INCHES": _PAGE_INCHES}


def render_report(saved: ModelFile, name: str, version: int, file_name: str | None = None) -> str:
    """`file_name` is that of the data which the model learnt from."""
    model, about = saved.model, ModelMetadata(**saved.about)
    nodes = model.drawn_tree(_TREE_DEPTH)
    return _TEMPLATES.get_template("report.html").render(
        name=name,
        version=version,
        file_name=file_name,
        algorithm=saved.algorithm,
        titles={each: algorithm_named(each).title for each in ALGORITHMS},
        task_name=model.task,
        features=model.encoding.inputs,
        classes=model.classes,
        params=model.fitted.params,
        how_it_decides=model.how_it_decides(),
        card=task_named(model.task).card_fields(model),
        about=about,
        pictures=drawings_of(model, about, _TREE_DEPTH),
        outline=nodes and outline_of(nodes, model.classes),
    )
