"""The main job: upload, train, restart, predict."""

from models import ALGORITHMS
from tests.algorithms import CLUSTERERS
from tests.harness.service import Server
from tests.shared_data import shared_file

PASSENGER = {"Pclass": 1, "Name": "Doe, Mrs. Jane", "Sex": "female", "Age": None, "SibSp": 0}
PASSENGER |= {"Parch": 0, "Ticket": "new", "Fare": 80, "Cabin": None, "Embarked": "C"}


def test_titanic_survives_a_restart(database_url):
    with Server(database_url=database_url) as server:
        dataset = server.api.upload(shared_file("titanic/train.csv"))
        assert dataset["row_count"] == 891
        for name in ALGORITHMS:
            target = {} if name in CLUSTERERS else {"target": "Survived"}
            job = server.api.train(name, model=name, dataset=dataset["id"], **target)
            assert name in CLUSTERERS or job["evaluation"]["accuracy"] > 0.75
        row = PASSENGER | {"PassengerId": 900, "Survived": 1}
        before = [server.api.predict(name, row) for name in ALGORITHMS]
        server.restart()
        assert [server.api.predict(name, row) for name in ALGORITHMS] == before
        assert server.api.labels("decision-tree", PASSENGER) == [1]
