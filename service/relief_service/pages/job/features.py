"""A result's features, held by field, so that 200,000 are searched and sorted in milliseconds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, overload

import polars as pl

from relief_core.job.result import Feature
from relief_core.selection.effects import Effect
from relief_service.pages.browsing import Paged, folded

Sort: TypeAlias = Literal["rank", "weight", "evidence", "name"]

_FIELDS = [field for field in Feature.model_fields if field != "effect"]
_ORDERS: dict[Sort, pl.Expr] = {
    "rank": pl.col("rank"),
    "weight": -pl.col("weight"),
    "evidence": -pl.col("z_score").fill_null(0),
    "name": pl.col("folded_name"),
}


@dataclass(frozen=True)
class Features(Sequence[Feature]):
    """A `Feature` is made only when it is asked for. `effects` holds the few there are, by rank."""

    frame: pl.DataFrame
    effects: dict[int, Effect]

    @classmethod
    def of(cls, features: list[Feature]) -> Self:
        frame = pl.DataFrame({field: [getattr(f, field) for f in features] for field in _FIELDS})
        # A field that is null throughout has no type of its own.
        frame = frame.with_columns(
            pl.col("z_score", "q_value", "gain").cast(pl.Float64),
            pl.col("stands_in_for", "verdict").cast(pl.String),
            folded_name=pl.Series([folded(feature.name) for feature in features]),
        )
        return cls(frame, {feature.rank: feature.effect for feature in features if feature.effect})

    def __len__(self) -> int:
        return len(self.frame)

    def __iter__(self) -> Iterator[Feature]:
        for row in self.frame.select(_FIELDS).iter_rows(named=True):
            yield Feature(**row, effect=self.effects.get(row["rank"]))

    @overload
    def __getitem__(self, index: int) -> Feature: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Feature | Self:
        part = replace(self, frame=self.frame[index])
        return part if isinstance(index, slice) else next(iter(part))

    @property
    def names(self) -> list[str]:
        return self.frame["name"].to_list()

    def where(self, condition: pl.Expr) -> Self:
        return replace(self, frame=self.frame.filter(condition))

    def named(self, names: Iterable[str]) -> Self:
        return self.where(is_named(names))

    def span(self, field: str) -> list[float]:
        """The lowest and the highest value, or nothing if there are none."""
        known = self.frame[field].drop_nulls().to_numpy()
        return [float(known.min()), float(known.max())] if known.size else []


def is_named(names: Iterable[str]) -> pl.Expr:
    return pl.col("name").is_in(list(names))


@dataclass(frozen=True)
class FeatureQuery:
    """The reader's way through them."""

    search: str = ""
    sort: Sort = "rank"
    page: int = 1

    @property
    def is_ranking(self) -> bool:
        """Whether the list is the ranking itself, in which a cut can be drawn."""
        return self.sort == "rank" and not self.search

    def apply(self, features: Features) -> Paged[Feature]:
        """A name that was typed in full comes first."""
        sought = self.search.strip()
        found = features.frame.filter(
            pl.col("folded_name").str.contains(folded(sought), literal=True)
        ).sort(pl.col("name") != sought, _ORDERS[self.sort], maintain_order=True)
        return Paged(replace(features, frame=found), self.page)
