from collections.abc import Sequence
from typing import final

from mrcore._native.columns.column_builder import ColumnWriter
from mrcore._native.columns.model import Built, Findings
from mrcore._native.sort.merge import Merge

@final
class Survey:
    def __init__(self, width: int | None) -> None: ...
    def step(self, rows: Merge) -> bool: ...
    def findings(self) -> list[Findings]: ...

@final
class Transposer:
    length: int
    is_full: bool
    def __init__(self, writers: Sequence[ColumnWriter], labels: Sequence[tuple[str, str]]) -> None: ...
    def step(self, rows: Merge, limit: int) -> bool: ...
    def take(self) -> Built: ...
