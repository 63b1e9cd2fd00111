from collections.abc import Iterable, Sequence
from typing import final

from mrcore._native.columns.column_storage import Storage
from mrcore._native.columns.model import Array
from mrcore._native.rows.batch import Source

@final
class ColumnReader:
    size: int
    def __init__(self, storage: Storage, array: Array) -> None: ...

@final
class ColumnSource(Source):
    def __init__(
        self, pieces: Iterable[tuple[list[ColumnReader], Array, int, int]], labels: Sequence[str], first_number: int
    ) -> None: ...
