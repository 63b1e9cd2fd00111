from collections.abc import Iterable, Iterator
from typing import final

from mrcore._native.base.memory import Buffer
from mrcore._native.rows.batch import Batch, Source
from mrcore._native.rows.expressions import Node
from mrcore._native.rows.sinks import Sink

@final
class Copier(Iterator[Buffer]):
    def __init__(self, source: Source, nodes: Iterable[Node], sink: Sink, skips_bad_rows: bool = False) -> None: ...
    @property
    def batch(self) -> Batch: ...
    def __next__(self) -> Buffer: ...
