from collections.abc import Iterable, Sequence

from mrcore._batches.model import Array
from mrcore._native.batch import Source
from mrcore._native.storage import Storage

class ColumnReader:
    size: int
    def __init__(self, storage: Storage, array: Array) -> None: ...

class ColumnSource(Source):
    def __init__(
        self, pieces: Iterable[tuple[list[ColumnReader], Array, int, int]], labels: Sequence[str], first_number: int
    ) -> None: ...
