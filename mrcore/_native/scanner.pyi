from collections.abc import Iterable

from mrcore._formats.headers import Dialect
from mrcore._native.batch import Source
from mrcore._native.reading import ByteReader

ROW_LIMIT: int
WHOLE_ROW: int

class Scanner(Source):
    def __init__(
        self, reader: ByteReader, dialect: Dialect, fields: int, picks: Iterable[tuple[int, bool, str]], stop: int
    ) -> None: ...
    @property
    def position(self) -> int: ...
    def guess_row_start(self) -> None: ...
    def skip_rows(self) -> bool: ...
    def skip_whole_rows(self) -> None: ...
