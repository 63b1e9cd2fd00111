from collections.abc import Iterable
from typing import final

from mrcore._native.base.memory import Buffer
from mrcore._native.sort.runs import BlockSource, RunWriter

MAX_FAN_IN: int

@final
class Merge:
    def __init__(self, sources: Iterable[BlockSource]) -> None: ...
    @property
    def records(self) -> int: ...
    def write_to(self, writer: RunWriter, limit: int) -> bool: ...
    def fill(self, out: Buffer, limit: int) -> bool: ...
