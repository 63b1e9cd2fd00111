from collections.abc import Sequence

from mrcore._native.layout import Layout
from mrcore._native.memory import Buffer
from mrcore._native.merge import Merge
from mrcore._native.sinks import Sink

class Reducer:
    merge: Merge
    rows_out: int
    def __init__(self, merge: Merge, layout: Layout, sink: Sink) -> None: ...
    def fill(self, out: Buffer, limit: int) -> bool: ...

class FirstReducer(Reducer):
    def __init__(self, count: int, merge: Merge, layout: Layout, sink: Sink, /) -> None: ...

class FoldReducer(Reducer):
    fold_at_hand: int
    def __init__(self, folds: bytes, columns: Sequence[int], merge: Merge, layout: Layout, sink: Sink, /) -> None: ...
