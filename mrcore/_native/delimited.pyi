from mrcore._formats.headers import Dialect
from mrcore._native.memory import Buffer

def first_rows(
    data: bytes | memoryview, dialect: Dialect, is_whole: bool, limit: int
) -> list[tuple[int, int, list[bytes] | None]]: ...
def count_line_ends(text: Buffer) -> int: ...
