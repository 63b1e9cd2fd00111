from collections.abc import Sequence
from typing import final

from mrcore._native.rows.folds import Ranker
from mrcore._native.rows.mapper import Collector
from mrcore._native.rows.row_layout import Layout

@final
class Rankings(Ranker):
    def __init__(self, layout: Layout, rankings: Sequence[tuple[int, int, float | None]]) -> None: ...

@final
class SeveralCollectors(Collector):
    def __init__(self, collectors: Sequence[Collector]) -> None: ...
