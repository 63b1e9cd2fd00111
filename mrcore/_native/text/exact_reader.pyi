from mrcore._formats.delimited.heads import Dialect
from mrcore._native.base.memory import Buffer

def first_rows(
    data: bytes | memoryview, dialect: Dialect, is_whole: bool, limit: int
) -> list[tuple[int, int, list[str]]]: ...
def count_line_ends(text: Buffer, counts_returns: bool = True) -> int: ...
