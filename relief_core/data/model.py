"""The base of every request and result model."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Immutable, and strict: unknown keys, `true` for 1, "5" for 5 and NaN are all refused."""

    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )


def for_example(*examples: Any) -> ConfigDict:
    """A `model_config` that shows these in the OpenAPI document."""
    return ConfigDict(json_schema_extra={"examples": list(examples)})
