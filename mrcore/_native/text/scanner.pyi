from collections.abc import Iterable

from mrcore._formats.text_splits import Shape
from mrcore._native.batch import Source
from mrcore._native.reading import ByteReader

ROW_LIMIT: int
WHOLE_ROW: int

class Scanner(Source):
    comment_lines: int
    header_lines: int
    def __init__(self, reader: ByteReader, shape: Shape, picks: Iterable[tuple[int, bool, str]], stop: int) -> None: ...
    @property
    def position(self) -> int: ...
    def guess_row_start(self) -> None: ...
    def skip_rows(self) -> bool: ...
    def skip_whole_rows(self) -> None: ...
