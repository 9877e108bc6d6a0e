"""The report fits a phone, a desk and a sheet of paper, and its pictures stay legible."""

from functools import cache

import numpy as np
import pytest

from app.reports.report import render_report
from models.core.contract import Training
from tests.app.reports.fitted import saved_from
from tests.models.tables import table_of, training_of

SPEND = "average_monthly_spend_over_the_last_twelve_months_in_euros"
STATE = "客户最近一次联系客服时填写的账单地址所在的省份或者直辖市"
LEAST_PIXELS = 10

# What is cut off, or scrolls, or is written too small.
FAULTS = """(leastPixels) => {
  const faults = [];
  for (const each of document.querySelectorAll("html, .table")) {
    if (each.scrollWidth > each.clientWidth + 1) faults.push(`scrolls: ${each.innerText}`);
  }
  for (const text of document.querySelectorAll("svg text")) {
    if (!text.checkVisibility()) continue;
    const own = text.getBoundingClientRect(), svg = text.ownerSVGElement;
    const frame = svg.getBoundingClientRect(), scale = frame.width / svg.viewBox.baseVal.width;
    const margins = [own.left - frame.left, frame.right - own.right, frame.bottom - own.bottom];
    if (Math.min(...margins) < -2) faults.push(`cut off: ${text.textContent}`);
    const pixels = parseFloat(getComputedStyle(text).fontSize) * scale;
    if (pixels < leastPixels) faults.push(`${pixels} px: ${text.textContent}`);
  }
  return faults;
}"""


@cache
def report(kind):
    random, codes = np.random.default_rng(0), np.arange(520) % 26
    columns = {
        SPEND: random.normal(codes * 1e6, 1e6),
        STATE: [f"the federal territory of {code // 3} and its islands" for code in codes],
    }
    classes = [f"{code}: the customer left within ninety days" for code in codes]
    if kind == "clusters":
        saved = saved_from("kmeans", training_of(columns, None), {"k": 12})
    elif kind == "regression":
        saved = saved_from("decision-tree", Training.of(table_of(columns), codes * 1e5 + 0.5))
    else:
        saved = saved_from("decision-tree", training_of(columns, classes))
    return render_report(saved, "a-model-with-a-name-as-long-as-the-rule-allows-it-to-be", 1)


@pytest.mark.parametrize("kind", ["26 classes", "regression", "clusters"])
@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("screen", 1280), ("print", 700)])
def test_everything_is_in_sight_and_legible(browser, kind, media, width):
    with browser.new_context(viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.emulate_media(media=media)
        page.set_content(report(kind))
        assert page.locator("svg:visible").count() >= 2
        assert page.evaluate(FAULTS, LEAST_PIXELS) == []
