from collections.abc import Iterable
from typing import Any, final

from mrcore._native.base.memory import Buffer
from mrcore._native.rows.expressions import Node
from mrcore._native.rows.sinks import Sink
from mrcore._native.sort.merge import Merge

@final
class CastingSink(Sink):
    def __init__(self, nodes: Iterable[Node], sink: Sink) -> None: ...

@final
class Rewriter:
    def __init__(self, rows: Merge, sink: Sink, key_width: int, width: int) -> None: ...
    def next_group(self) -> tuple[Any, ...] | None: ...
    def fill(self, out: Buffer, limit: int) -> bool: ...
