"""What the user may set."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from models.core.contract import ClassifierParams

NumericModel = Literal["gaussian", "binned"]
TextModel = Literal["multinomial", "bernoulli", "complement"]

_LEAST_ALPHA = 1e-10


class BayesParams(ClassifierParams):
    alpha: Literal["auto"] | Annotated[float, Field(ge=0, le=1e6)] = Field(
        "auto", description="Added to every count of a category, bin or word; 1 is Laplace's rule."
    )
    numeric: Literal["auto", NumericModel] = Field(
        "auto",
        description="`gaussian` fits a normal distribution to each class; `binned` cuts each "
        "number where the classes change.",
    )
    text: Literal["auto", TextModel] = Field(
        "auto",
        description="`multinomial` counts words; `bernoulli` notes which are present and which "
        "absent; `complement` counts them in all the other classes.",
    )
    feature_weights: Literal["auto", "none", "fitted"] = Field(
        "auto",
        description="`fitted` scales down the evidence of redundant and noisy features, and fits "
        "the priors to match. `auto` means `none`, the textbook model, once `alpha`, `numeric` "
        "or `text` is given.",
    )

    @property
    def is_textbook(self) -> bool:
        if self.feature_weights == "auto":
            return not self.alpha == self.numeric == self.text == "auto"
        return self.feature_weights == "none"


class BayesSettings(NamedTuple):
    """The parameters that turn counts into probabilities, with no `auto` left."""

    alpha: float
    numeric: NumericModel
    text: TextModel

    @property
    def smoothing(self) -> float:
        """`alpha`, but never quite 0, or two features could each rule out the other's class."""
        return max(self.alpha, _LEAST_ALPHA)
