from collections.abc import Sequence
from typing import final

from mrcore._native.rows.batch import Source
from mrcore._native.rows.mapper import Collector, Mapper
from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.sides import Side

@final
class LookupTable:
    rows: int
    fits: bool
    def __init__(self, limit: int, width: int, expected_size: int) -> None: ...
    @property
    def size(self) -> int: ...
    def fill(self, side: Side) -> bool: ...
    def extend(self, part: LookupTable) -> None: ...
    def index(self) -> None: ...
    def unmatched(self) -> int: ...

@final
class Probe(Collector):
    rows: int
    unmatched: int
    def __init__(self, table: LookupTable, layout: Layout) -> None: ...

@final
class JoinedRows(Source):
    def __init__(self, how: str, left: Mapper, picks: Sequence[int]) -> None: ...
