"""K-means on numbers, categories and text."""

from collections.abc import Iterator

from models.core.contract import Algorithm, Training
from models.core.samples import sample_training
from models.kmeans.explanation import KMeansExplanation
from models.kmeans.learn import learn
from models.kmeans.model import KMeansModel, KMeansStructure
from models.kmeans.params import KMeansParams
from models.kmeans.wide_bounds import MIN_WIDTH


def _examples() -> Iterator[tuple[Training, KMeansParams]]:
    yield sample_training(labelled=False), KMeansParams()
    yield sample_training(300, labelled=False, categories=0, texts=0), KMeansParams(k=3)
    yield (
        sample_training(labelled=False, numbers=MIN_WIDTH, categories=0, texts=0),
        KMeansParams(k=3),
    )


ALGORITHM = Algorithm(
    name="kmeans",
    title="K-means",
    params=KMeansParams,
    learn=learn,
    models=[KMeansModel],
    explanation=KMeansExplanation,
    structure=KMeansStructure,
    examples=_examples,
)
