"""A selector's parameters, drawn from the request models."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from relief_core.algorithms import Algorithm
from relief_core.data.expectations import bounds
from relief_core.engine.options import Options
from relief_core.job.request import ScoreRequest


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    default: Any
    description: str

    @classmethod
    def of(cls, name: str, field: FieldInfo) -> "Parameter":
        """scikit-learn wants immutable defaults, so None stands for a list or a model."""
        default = None if isinstance(field.default, list | BaseModel) else field.default
        limits = bounds(field.metadata)
        description = f"{field.description}{limits and f' Must be {limits}.'}"
        return cls(name, field.annotation, default, description)

    @property
    def keyword_only(self) -> bool:
        return self.name != "base"

    def document(self) -> str:
        text = textwrap.fill(self.description, 88, initial_indent="    ", subsequent_indent="    ")
        return f"{self.name} : default={self.default!r}\n{text}"


JOB_PARAMETERS = [
    Parameter(
        "n_features_to_select",
        int | float,
        None,
        "Keep this many of the best features, or this share of them if it is a float.",
    ),
    *(
        Parameter.of(name, field)
        for name, field in ScoreRequest.model_fields.items()
        if name not in ("target", "group", "algorithm", "significance")
    ),
    Parameter(
        "significance",
        bool,
        None,
        "Test each feature against noise. By default, unless `n_features_to_select` is set.",
    ),
    Parameter(
        "n_jobs", int, None, "The number of threads. By default all cores; -2 is all but one."
    ),
]

SHARED_OPTIONS = [Parameter.of(name, field) for name, field in Options.model_fields.items()]


def own_parameters(model: type[Algorithm]) -> list[Parameter]:
    """Those that not every algorithm has."""
    return [
        Parameter.of(name, field)
        for name, field in model.model_fields.items()
        if name != "name" and name not in Options.model_fields
    ]


def changed(selector: object, parameters: Iterable[Parameter]) -> dict[str, Any]:
    """The parameters that were set. None means the default."""
    return {
        parameter.name: value
        for parameter in parameters
        if (value := getattr(selector, parameter.name)) is not None
        and not (type(value) is type(parameter.default) and value == parameter.default)
    }
