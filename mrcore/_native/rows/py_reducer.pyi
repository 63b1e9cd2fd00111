from collections.abc import Callable, Iterator
from typing import Any, final

from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.sides import Sides
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import RunWriter

@final
class Call:
    def __init__(
        self, role: str, function: Callable[..., Any], key_kind: type | None, value_kind: type | None
    ) -> None: ...

@final
class GroupResults(Iterator[Any]):
    def __init__(self, call: Call, merge: Merge, layout: Layout) -> None: ...
    def __next__(self) -> Any: ...

@final
class CogroupResults(Iterator[Any]):
    def __init__(self, calls: list[Call], sides: Sides) -> None: ...
    def __next__(self) -> Any: ...

def combine_rows(call: Call, layout: Layout, merge: Merge, writer: RunWriter) -> None: ...
