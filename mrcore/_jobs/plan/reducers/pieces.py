"""What lets several tasks share one large group. Each reducer that can do so makes its own pieces."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import Range, Slice
from mrcore._native.sort.merge import Merge
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items

ALL = sys.maxsize


class LargeGroup(NamedTuple):
    key: bytes  # This is its natural key, encoded.
    pieces: Sequence[Range]
    whole: Range
    prefix_size: int
    budget: Budget
    # It yields what a function yields, apart from progress, for a merge of each piece. That runs on all workers.
    each: Callable[[Callable[[Merge], Items]], Items]


class Piece(NamedTuple):
    """A reduce task that has some of a large group's output."""

    range: Range
    slices: Sequence[Slice]  # No later task reads these.
    open: Callable[[], list[Merge]]  # It gives a merge for each side.
    borrowed: Sequence[int]  # Each merge has this many records, or ALL, that other tasks count.
    carry: Any = None  # This is what the reducer has to know of the other pieces.

    @classmethod
    def of(cls, records: Range, sides: int) -> Piece:
        """Makes a task that needs nothing but its own records."""
        return cls(records, records.slices, lambda: [records.side(side).open() for side in range(sides)], [0] * sides)
