import re
from html.parser import HTMLParser

import numpy as np
import pytest

from app.reports.report import render_report
from app.reports.wording import plain_warning
from models import ALGORITHMS, algorithm_named
from models.core.contract import Training
from models.core.data.table import Categorical
from models.core.samples import sample_training
from tests.app.reports.fitted import CLASSES, awkward_model, saved_from
from tests.models.tables import table_of, training_of


class Page(HTMLParser):
    def __init__(self, saved):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(render_report(saved, "churn", 3, "客户 2026.csv"))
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
        heading = f"Cluster {cluster['cluster']} {cluster['rows']} rows ({cluster['share']:.1%})"
        assert f"{heading} {cluster['distinctive'][0]['feature']}" in text


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_page_says_how_the_model_decides_and_names_the_file(name):
    saved = awkward_model(name)
    text = Page(saved).text
    assert len(saved.model.how_it_decides()) > 50
    assert f"How does it decide? {saved.model.how_it_decides()}" in text
    assert "from 客户 2026.csv" in text
    assert "`" not in text


def reviews(task):
    random, filler = np.random.default_rng(0), [f"w{number}" for number in range(40)]
    liked = random.random(300) < 0.5
    texts = [" ".join([*random.choice(filler, 6), "tasty" if each else "stale"]) for each in liked]
    truth = Categorical.of(["good" if each else "bad" for each in liked])
    if task == "regression":
        truth = liked * 3 + random.normal(0, 0.3, 300)
    return Training.of(table_of({"review": texts}, {"review": "text"}), truth)


@pytest.mark.parametrize(
    ("name", "task"),
    [(n, task) for n in ALGORITHMS for task in algorithm_named(n).tasks if task != "clustering"],
)
def test_a_text_model_shows_the_words_that_it_goes_by(name, task):
    text = Page(saved_from(name, reviews(task))).text
    up, down = (
        ("good", "bad") if task == "classification" else ("a higher number", "a lower number")
    )
    # A tree needs only one of the two words, and adding the other does not move it.
    assert f"Towards {up} tasty" in text or f"Towards {down} stale" in text
    assert f"Towards {up} w" not in text and f"Towards {down} w" not in text
    assert "Share in the answers" not in text


def test_the_weakest_classes_and_their_mix_ups_are_named():
    codes = np.arange(520) % 26
    places = np.where(codes == 16, 14, codes) + np.random.default_rng(0).normal(0, 0.01, 520)
    training = training_of({"x": places}, [chr(65 + code) for code in codes])
    text = Page(saved_from("knn", training, {"k": 1})).text
    assert re.search(r"least often: [OQ] \(\S+ of 20 rows\), [OQ] \(\S+ of 20 rows\)\.", text)
    assert re.search(r"Of its rows [OQ] [OQ] \d+ \S+ [OQ] [OQ] \d+ \S+ Found", text)


def test_costs_and_thresholds_are_told():
    x = np.random.default_rng(0).normal(np.arange(200) % 4 == 0)
    training = training_of({"x": x}, ["yes", "no", "no", "no"] * 50)
    saved = saved_from("naive-bayes", training, costs={"yes": 9})
    text, cuts = Page(saved).text, saved.about["evaluation"]["thresholds"]
    assert "once its probability passes 10.0%" in text
    cut = next(cut for cut in cuts if cut["threshold"] == 0.3)
    assert f"30% {cut['flagged']:.1%} {cut['precision']:.1%} {cut['recall']:.1%}" in text
    assert "How often that came true" in text


@pytest.mark.parametrize(
    ("message", "plain"),
    [
        ("Left out as ids: 'row_id'. `features` can name them.", "Left out as ids: “row_id”."),
        ("It leaks; leave it out of `features`.", "It leaks."),
        ("Many repeat. Remove them, or use `group_by`.", "Many repeat. Remove them."),
        ('Taken as classes. If not, send "task": "regression".', "Taken as classes."),
        ("In 'a. Set `b`', 1.5 was read. If not, set decimal=,", "In “a. Set `b`”, 1.5 was read."),
        ("In \"it's\", it's late. Set date_order.", "In “it's”, it's late."),
        ("Such as 'cut…, '2'. Name them in the option missing.", "Such as “cut…”, “2”."),
        ("From 'hour of `at`' alone.", "From “hour of at” alone."),
    ],
)
def test_a_warning_keeps_its_finding_and_loses_the_apis_words(message, plain):
    assert plain_warning(message) == plain
