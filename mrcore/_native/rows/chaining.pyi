from collections.abc import Iterable
from typing import final

from mrcore._native.rows.batch import Source

@final
class ChainedSource(Source):
    def __init__(self, sources: Iterable[tuple[Source, int]], width: int) -> None: ...
