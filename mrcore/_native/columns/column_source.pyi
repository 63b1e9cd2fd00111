from collections.abc import Iterable, Sequence
from typing import final

from mrcore._native.columns.column_reading import Reader
from mrcore._native.columns.model import Array
from mrcore._native.rows.batch import Source

@final
class ColumnSource(Source):
    def __init__(
        self, pieces: Iterable[tuple[list[Reader], Array, int, int]], labels: Sequence[str], first_number: int
    ) -> None: ...
