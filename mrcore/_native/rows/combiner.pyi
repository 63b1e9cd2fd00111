from mrcore._native.collector import Collector
from mrcore._native.layout import Layout
from mrcore._native.partitioning import Partitioner
from mrcore._native.sorter import Sorter

FIRST_N_LIMIT: int

class FoldCombiner(Collector):
    def __init__(self, limit: int, folds: bytes, *collector: *tuple[Sorter, Layout, Partitioner, bool]) -> None: ...

class FirstCombiner(Collector):
    def __init__(self, limit: int, count: int, *collector: *tuple[Sorter, Layout, Partitioner, bool]) -> None: ...
