from collections.abc import Sequence
from typing import final

from mrcore._native.rows.folds import Ranker
from mrcore._native.rows.mapper import Collector
from mrcore._native.rows.row_layout import Layout
from mrcore._native.sort.merge import Merge

@final
class Rankings(Ranker):
    def __init__(
        self, layout: Layout, rankings: Sequence[tuple[int, int, float | None]], missed: Sequence[int] = ()
    ) -> None: ...

@final
class RankedCounts:
    def __init__(self, merge: Merge, layout: Layout, place: int, columns: int) -> None: ...
    def step(self) -> bool: ...
    def totals(self) -> tuple[list[int], list[int], list[int]]: ...

@final
class SeveralCollectors(Collector):
    def __init__(self, collectors: Sequence[Collector]) -> None: ...
