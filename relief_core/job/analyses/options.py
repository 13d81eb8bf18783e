"""How a job asks for each analysis."""

from typing import Annotated, Literal, TypeAlias, TypeVar

from pydantic import Field

from relief_core.data.model import Model, for_example

ModelName: TypeAlias = Literal["linear", "svm", "knn", "forest"]


class Seeded(Model):
    random_state: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the analysis, which is repeatable for one seed."""


class Validation(Seeded):
    """Cross-validates a model on the best features, ranking them afresh inside each fold."""

    model_config = for_example({"model": "forest", "folds": 5})

    model: ModelName = "knn"
    """The model to train: logistic or ridge regression, a support vector machine with a radial
    kernel, nearest neighbours or a random forest. `linear` cannot use interactions."""
    folds: int = Field(default=5, ge=2, le=20)
    """The number of folds."""
    sizes: list[Annotated[int, Field(ge=1)]] | None = Field(
        default=None, min_length=1, max_length=50
    )
    """The numbers of features to try. By default a dozen or so, from 1 to all."""
    lasso: bool = False
    """Prune the selection to the features that a Lasso uses. Being linear, it also drops those
    that matter only in combination."""


class Stability(Seeded):
    """Scores random subsamples of the rows, to show how far the result depends on them."""

    model_config = for_example({"subsamples": 20, "fraction": 0.5})

    subsamples: int = Field(default=20, ge=2, le=200)
    """The number of subsamples."""
    fraction: float = Field(default=0.5, gt=0, lt=1)
    """The share of the rows in each, drawn without replacement."""


class Comparison(Seeded):
    """Ranks the features by correlation, mutual information, Lasso and forest importance too."""

    model_config = for_example({"random_state": 0})


Analysis = TypeVar("Analysis", bound=Seeded)


def options_of(asked: Analysis | bool, kind: type[Analysis]) -> Analysis:
    """The options of an analysis that was asked for, where `true` stands for the defaults."""
    return kind() if isinstance(asked, bool) else asked
