from typing import Any, final

from mrcore._native.parquet.page_encoding import EncodedPage

@final
class FlatChunk:
    def __init__(self, leaf: Any, pages: list[EncodedPage], codec: int) -> None: ...
    def parts(self) -> tuple[bytes, list[bytes], list[tuple[int, int, int]], bytes]: ...
