from typing import Any, final

from mrcore._native.columns.rows_to_columns import Transposer
from mrcore._native.rows.row_layout import Layout
from mrcore._native.sort.merge import Merge

@final
class GroupBatcher:
    is_cut: bool
    largest: list[tuple[int, bytes]]
    def __init__(
        self, merge: Merge, layout: Layout, transposer: Transposer, key_kind: type | None, weight: int
    ) -> None: ...
    def fill(self, batch_size: int, largest_group: int) -> list[tuple[bytes, Any, int]]: ...
