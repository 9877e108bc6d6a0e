"""The drill's tables and jobs, and the results that one undisturbed worker gives for them."""

import zlib

from tests.app.fruit import QUESTION, noise_csv, train_fruit

ENDLESS = {"target": "y", "grid": {"k": list(range(1, 100))}, "evaluation": {"folds": 100}}
"""A kNN search that runs until it is stopped."""
SEARCH = {"target": "y", "grid": {"max_depth": list(range(1, 11))}, "evaluation": {"folds": 5}}
"""A search over trees that is large enough to be spread."""


def padded_csv(rows):
    """Fruit with a long note, which fills several stored parts and yet is quick to score."""
    lines = (f"{50 + n % 150},{4 + n % 4},red,{f'note {n} ' * 450}\n" for n in range(rows))
    return "".join(["grams,width_cm,colour,note\n", *lines]).encode()


SMALL_FILE = noise_csv(2000, 5).encode()
LARGE_FILE = padded_csv(4200)


class Workload:
    def __init__(self, api):
        self._api = api
        self.model = train_fruit(api, "knn")["model"]
        self.answer = api.predict(self.model, QUESTION)["predictions"]
        self.watched = train_fruit(api, "naive-bayes")["model"]
        self.noise = api.upload(noise_csv(4000, 10))["id"]
        self.large = api.upload(LARGE_FILE)["id"]
        search = api.train("decision-tree", dataset=self.noise, **SEARCH)
        self.search_result = self.result_of(search)
        path = f"/v1/models/{self.model}/scorings?wait=600"
        scoring = api.ok("POST", path, json={"dataset": self.large})
        self.scoring_result = self.result_of(scoring)
        ids = api.upload(SMALL_FILE)["id"], self.noise, self.large, scoring["scored_dataset"]
        self.checksums = {self.checksum(each) for each in (*ids, self._fruit_rows())}
        api.ok("DELETE", f"/v1/datasets/{scoring['scored_dataset']}")

    def result_of(self, job):
        if job["kind"] == "scoring":
            return job["warnings"], self.checksum(job["scored_dataset"])
        structure = self._api.ok("GET", f"/v1/models/{job['model']}@{job['version']}/structure")
        return job["evaluation"], job["leaderboard"], structure["nodes"]

    def checksum(self, dataset):
        response = self._api.get(f"/v1/datasets/{dataset}/file")
        return zlib.crc32(response.raise_for_status().content)

    def _fruit_rows(self):
        return self._api.ok("GET", f"/v1/models/{self.model}")["dataset"]
