"""Upload, train, restart, predict: from the checkout, a wheel, and a git install."""

import subprocess
import sys
import sysconfig

import pytest

from models import ALGORITHMS
from tests.app.fruit import QUESTION, train_fruit
from tests.harness.service import ROOT, Server
from tests.shared_data import shared_file

PASSENGER = {"Pclass": 1, "Name": "Doe, Mrs. Jane", "Sex": "female", "Age": None, "SibSp": 0}
PASSENGER |= {"Parch": 0, "Ticket": "new", "Fare": 80, "Cabin": None, "Embarked": "C"}


def test_titanic_survives_a_restart(database_url):
    with Server(database_url=database_url) as server:
        dataset = server.api.upload(shared_file("titanic/train.csv"))
        assert dataset["row_count"] == 891
        for name in ALGORITHMS:
            target = {} if name == "kmeans" else {"target": "Survived"}
            job = server.api.train(name, model=name, dataset=dataset["id"], **target)
            assert name == "kmeans" or job["evaluation"]["accuracy"] > 0.75
        row = PASSENGER | {"PassengerId": 900, "Survived": 1}
        before = [server.api.predict(name, row) for name in ALGORITHMS]
        server.restart()
        assert [server.api.predict(name, row) for name in ALGORITHMS] == before
        assert server.api.labels("decision-tree", PASSENGER) == [1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(source, tmp_path):
    def run(*command):
        subprocess.run([sys.executable, "-m", *map(str, command)], check=True, cwd=tmp_path)

    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("build", "--wheel", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    run("venv", "--without-pip", "env")
    run("pip", "--python", "env/bin/python", "install", "--quiet", "--no-deps", package)
    # The dependencies are borrowed. A .pth file does not bring the checkout along with them.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    server = Server(command=[tmp_path / "env/bin/tellwhy"], cache_dir=tmp_path / "cache")
    server.folder = tmp_path
    with server:
        assert "Compiling the kernels" in server.output
        model = train_fruit(server.api)["model"]
        assert server.api.labels(model, QUESTION) == ["lemon"]
        assert "<svg" in server.api.get(f"/v1/models/{model}/report").text
    assert (tmp_path / "tellwhy.db").exists()
