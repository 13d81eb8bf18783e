"""One page of a long list that the reader searches and sorts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")

PAGE_ITEMS = 25


def folded(text: str) -> str:
    """As a search compares it."""
    return text.strip().casefold()


def matches(search: str, *texts: str | None) -> bool:
    sought = folded(search)
    return any(sought in folded(text) for text in texts if text)


@dataclass(frozen=True)
class Paged(Generic[Item]):
    """Pages count from 1. One past the end is the last, since lists shrink."""

    all: Sequence[Item]
    asked: int

    @property
    def last(self) -> int:
        return max(math.ceil(len(self.all) / PAGE_ITEMS), 1)

    @property
    def number(self) -> int:
        return min(max(self.asked, 1), self.last)

    @property
    def start(self) -> int:
        return (self.number - 1) * PAGE_ITEMS

    @property
    def items(self) -> Sequence[Item]:
        return self.all[self.start : self.start + PAGE_ITEMS]
