from collections.abc import Callable, Iterable
from typing import Any

from mrcore._native.cursors import Codec
from mrcore._native.sorter import Sorter

class RecordCodec(Codec):
    def __init__(
        self, key: Callable[[Any], Any] | None, order: Callable[[Any], Any] | None, reverse: bool, keeps_keys: bool
    ) -> None: ...
    def feed(self, sorter: Sorter, records: Iterable[Any]) -> None: ...
