from collections.abc import Sequence
from typing import final

from mrcore._native.rows.row_layout import Layout
from mrcore._native.sort.merge import Merge

@final
class Side:
    unmatched: int
    largest: list[tuple[int, bytes]]
    def __init__(self, merge: Merge, layout: Layout) -> None: ...

@final
class Sides:
    def __init__(self, sides: Sequence[Side]) -> None: ...
