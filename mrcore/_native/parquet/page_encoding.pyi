from collections.abc import Callable, Sequence
from typing import Any, final

from mrcore._native.columns.model import Array

@final
class EncodedPage: ...

@final
class PageCutter:
    def begin(self, leaf: Any, indexed_values: int) -> None: ...
    def cut(self, arrays: Sequence[Array], are_last: bool, to: PageCompressor) -> list[EncodedPage]: ...

@final
class PageCompressor:
    def __init__(self, compress: Callable[[memoryview], Any]) -> None: ...
    def store(self) -> None: ...
