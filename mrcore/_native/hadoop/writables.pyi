from collections.abc import Iterable
from typing import final

from mrcore.hadoop import Writable

RECORD_LIMIT: int
FIELD_TYPES: dict[str, int]

@final
class FieldReader:
    def __init__(self, writable: Writable, picks: Iterable[tuple[int, int, object]]) -> None: ...
