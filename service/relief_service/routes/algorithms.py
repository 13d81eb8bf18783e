"""The algorithms that a job can name."""

from inspect import getdoc
from typing import Any

from relief_core.algorithms import ALGORITHMS
from relief_core.data.model import Model, for_example
from relief_service.http.dependencies import Caller
from relief_service.routes import Page, resource

router = resource("/algorithms", "algorithms")


class AlgorithmInfo(Model):
    """An algorithm and its parameters."""

    model_config = for_example(
        {
            "name": "relieff",
            "description": "Compares each row with its nearest neighbours in every class.",
            "tasks": ["classification"],
            "parameters": {"properties": {"n_neighbors": {"type": "integer"}}},
        }
    )

    name: str
    """Goes in a job's `algorithm.name`."""
    description: str
    """What it does, and when to choose it."""
    tasks: list[str]
    """The kinds of target that it can score against."""
    parameters: dict[str, Any]
    """The JSON Schema of its `algorithm` object, with defaults and bounds."""


class AlgorithmPage(Page[AlgorithmInfo]):
    """All algorithms, on one page."""


@router.get("")
def list_algorithms(call: Caller) -> AlgorithmPage:
    """List the algorithms, with their parameters."""
    items = [
        AlgorithmInfo(
            name=name,
            description=getdoc(model) or "",
            tasks=sorted(model.tasks),
            parameters=model.model_json_schema(),
        )
        for name, model in ALGORITHMS.items()
    ]
    return AlgorithmPage(items=items, next_page_token=None)
