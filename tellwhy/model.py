"""One version of a model, which shows its report in a notebook."""

from tellwhy.connection import Connection
from tellwhy.errors import TellwhyError
from tellwhy.replies import Job, Json


class Model:
    """`card` is all that the service says of it; `job` is the one that has just trained it."""

    def __init__(self, connection: Connection, card: Json, job: Job | None = None) -> None:
        self._connection, self.card, self.job = connection, card, job
        self.name: str = card["name"]
        self.version: int = card["version"]
        self.ref = f"{self.name}@{self.version}"
        self.algorithm: str = card["algorithm"]
        self.task: str = card["task"]
        self.metric: str | None = card["metric"]
        self.score: float | None = card["score"]
        self.evaluation: Json | None = card["evaluation"]
        self.is_live: bool = "live" in card["aliases"]

    def report(self) -> str:
        """The report, as one HTML page. It needs a train key."""
        return self._connection.send("GET", "models", self.ref, "report").text

    def __str__(self) -> str:
        """Its `ref`, so that a model can stand wherever one is asked for."""
        return self.ref

    def __repr__(self) -> str:
        score = "" if self.score is None else f", {self.metric} {self.score:.4g}"
        return f"<Model {self.ref}: {self.algorithm}{score}>"

    def _repr_html_(self) -> str | None:
        from html import escape

        try:
            page = self.report()
        except TellwhyError:
            return None  # The notebook then shows `repr`.
        # An empty `sandbox` runs no script, and keeps the page apart from the notebook's origin.
        return (
            f'<iframe sandbox="" title="Report" srcdoc="{escape(page)}" '
            'style="width: 100%; height: 700px; border: 0; background: white"></iframe>'
        )
