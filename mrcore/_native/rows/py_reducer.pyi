from collections.abc import Callable
from typing import Any, final

from mrcore._native.rows.reducers import Reducer
from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.sinks import Sink
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import RunWriter

@final
class Call:
    def __init__(
        self, role: str, function: Callable[..., Any], key_kind: type | None, value_kind: type | None
    ) -> None: ...

@final
class PythonReducer(Reducer):
    names: tuple[Any, ...] | None
    are_all_named: bool
    def __init__(
        self,
        call: Call,
        wanted: tuple[Any, ...] | None,
        spreads_dataclasses: bool,
        merge: Merge,
        layout: Layout,
        sink: Sink,
        /,
    ) -> None: ...

def combine_rows(call: Call, layout: Layout, merge: Merge, writer: RunWriter) -> None: ...
