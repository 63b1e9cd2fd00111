from collections.abc import Callable, Iterable
from typing import Any, final

from mrcore._native.sort.py_cursors import ItemCodec
from mrcore._native.sort.sort_buffer import Sorter

@final
class RecordCodec(ItemCodec):
    def __init__(
        self, key: Callable[[Any], Any] | None, order: Callable[[Any], Any] | None, reverse: bool, keeps_keys: bool
    ) -> None: ...
    def feed(self, sorter: Sorter, records: Iterable[Any]) -> None: ...
