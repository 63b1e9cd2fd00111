from collections.abc import Callable
from typing import Any

from mrcore._native.layout import Layout
from mrcore._native.merge import Merge
from mrcore._native.reducers import Reducer
from mrcore._native.runs import RunWriter
from mrcore._native.sinks import Sink

class Call:
    def __init__(
        self, role: str, function: Callable[..., Any], key_kind: type | None, value_kind: type | None
    ) -> None: ...

class PythonReducer(Reducer):
    names: tuple[Any, ...] | None
    are_all_named: bool
    def __init__(
        self, call: Call, wanted: tuple[Any, ...] | None, merge: Merge, layout: Layout, sink: Sink, /
    ) -> None: ...

def combine_rows(call: Call, layout: Layout, merge: Merge, writer: RunWriter) -> None: ...
