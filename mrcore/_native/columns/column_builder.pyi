from collections.abc import Iterable

from mrcore._batches.model import Built
from mrcore._native.storage import Storage

class ColumnWriter:
    def __init__(self, storage: Storage, nullable: bool = True, categories: Iterable[object] = ()) -> None: ...
    def take(self) -> Built: ...
