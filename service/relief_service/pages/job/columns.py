"""The reader's way through all of a job's columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from relief_core.job.result import Feature
from relief_service.pages.browsing import Paged, matches

Sort: TypeAlias = Literal["rank", "weight", "evidence", "name"]

_KEYS: dict[Sort, Callable[[Feature], float | str]] = {
    "rank": lambda feature: feature.rank,
    "weight": lambda feature: -feature.weight,
    "evidence": lambda feature: -(feature.z_score or 0),
    "name": lambda feature: feature.name.casefold(),
}


@dataclass(frozen=True)
class ColumnQuery:
    search: str = ""
    sort: Sort = "rank"
    page: int = 1

    @property
    def is_ranking(self) -> bool:
        """Whether the list is the ranking itself, in which a cut can be drawn."""
        return self.sort == "rank" and not self.search

    def apply(self, features: list[Feature]) -> Paged[Feature]:
        """A name that was typed in full comes first."""
        found = [feature for feature in features if matches(self.search, feature.name)]
        found.sort(key=_KEYS[self.sort])
        found.sort(key=lambda feature: feature.name != self.search.strip())
        return Paged(found, self.page)
