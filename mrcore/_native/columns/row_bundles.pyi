from typing import final

from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.rows.mapper import Collector
from mrcore._native.rows.row_layout import Layout
from mrcore._native.sort.sort_buffer import Sorter

@final
class BundleCombiner(Collector):
    def __init__(self, limit: int, null_row: bytes, *collector: *tuple[Sorter, Layout, Partitioner, bool]) -> None: ...
