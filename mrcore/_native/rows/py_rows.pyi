from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, final

from mrcore._native.rows.batch import Batch, Source
from mrcore._native.rows.expressions import Node
from mrcore._native.sort.merge import Merge

class Records(Iterator[Any]):
    origin: int
    progress: int
    def __next__(self) -> Any: ...

@final
class NumberedRecords(Records):
    def __init__(self, items: Iterable[Any], first_number: int) -> None: ...

@final
class SourceRecords(Records):
    batch: Batch
    def __init__(self, source: Source, nodes: Iterable[Node], kind: type | None, skips_bad_rows: bool) -> None: ...

@final
class PackedRows(Iterator[tuple[Any, ...]]):
    def __init__(self, records: Merge) -> None: ...
    def __next__(self) -> tuple[Any, ...]: ...

@final
class ObjectSource(Source):
    failed_on: list[Any]
    def __init__(
        self,
        records: Records,
        function: Callable[[Any], Any] | None,
        picks: Sequence[tuple[str | None, int | None, bool]],
        fields: int,
    ) -> None: ...
