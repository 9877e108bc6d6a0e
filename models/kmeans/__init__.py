"""K-means on numbers, categories and text."""

from collections.abc import Iterator

from models.core.contract import Algorithm, Training
from models.core.samples import sample_training
from models.kmeans.explanation import KMeansExplanation
from models.kmeans.formula import formula
from models.kmeans.learn import learn
from models.kmeans.model import KMeansModel, KMeansStructure
from models.kmeans.params import KMeansParams
from models.kmeans.solver.elkan import MIN_WIDTH


def _examples() -> Iterator[tuple[Training, KMeansParams]]:
    yield sample_training(task="clustering"), KMeansParams()
    for row_count, width in (300, 2), (70, MIN_WIDTH):  # Hamerly's bounds; Elkan's, and products.
        training = sample_training(
            row_count, task="clustering", numbers=width, categories=0, texts=0
        )
        yield training, KMeansParams(k=3)


ALGORITHM = Algorithm(
    name="kmeans",
    title="K-means",
    params=KMeansParams,
    learn=learn,
    models=[KMeansModel],
    explanation=KMeansExplanation,
    structure=KMeansStructure,
    examples=_examples,
    formula=formula,
)
