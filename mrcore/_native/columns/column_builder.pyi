from collections.abc import Iterable
from typing import final

from mrcore._native.columns.column_storage import Storage
from mrcore._native.columns.model import Built

@final
class ColumnWriter:
    def __init__(self, storage: Storage, nullable: bool = True, categories: Iterable[object] = ()) -> None: ...
    def take(self) -> Built: ...
