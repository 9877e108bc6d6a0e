from html.parser import HTMLParser

import pytest

from app.reports.report import render_report
from models import ALGORITHMS
from models.core.samples import sample_training
from tests.app.reports.fitted import CLASSES, awkward_model, saved_from


class Page(HTMLParser):
    def __init__(self, saved):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(render_report(saved, "churn", 3))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_page_stands_alone_and_shows_names_as_text(name):
    page = Page(awkward_model(name))
    assert "script" not in page.tags
    assert page.tags.count("svg") >= 3
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert all(label in page.text for label in ["churn version 3", *CLASSES])


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_model_with_no_evaluation_has_a_page(name):
    saved = awkward_model(name)
    page = Page(
        saved._replace(about=saved.about | dict.fromkeys(["evaluation", "leaderboard", "dataset"]))
    )
    assert "was not tested" in page.text
    assert "None" not in page.text


def test_the_scores_and_the_leaderboard_are_told():
    saved = saved_from("knn", sample_training(), grid={"k": [1, 5, 500]})
    text = Page(saved).text
    assert f"{saved.about['evaluation']['accuracy']:.1%} of its answers were right" in text
    assert "3 candidates were tried" in text
    assert saved.about["leaderboard"][-1]["error"] in text


def test_each_cluster_is_described():
    saved = saved_from("kmeans", sample_training(task="clustering"), {"k": 3})
    text = Page(saved).text
    for cluster in saved.about["evaluation"]["clusters"]:
        assert (
            f"{cluster['rows']} ({cluster['share']:.1%}) {cluster['distinctive'][0]['feature']}"
            in text
        )
