from collections.abc import Sequence
from typing import final

from mrcore._native.base.memory import Buffer
from mrcore._native.rows.folds import Fold, Ranker
from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.sinks import Sink
from mrcore._native.sort.merge import Merge

class Reducer:
    merge: Merge
    rows_out: int
    def __init__(self, merge: Merge, layout: Layout, sink: Sink) -> None: ...
    def fill(self, out: Buffer, limit: int) -> bool: ...

@final
class FirstReducer(Reducer):
    def __init__(self, count: int, merge: Merge, layout: Layout, sink: Sink, /) -> None: ...

@final
class FoldReducer(Reducer):
    fold_at_hand: int
    def __init__(
        self,
        folds: Sequence[Fold],
        rankings: Ranker | None,
        columns: Sequence[int],
        merge: Merge,
        layout: Layout,
        sink: Sink,
        /,
    ) -> None: ...
