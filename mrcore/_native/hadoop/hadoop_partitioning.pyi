from collections.abc import Sequence
from typing import final

from mrcore._native.hadoop.keyfields import KeyFields
from mrcore._native.keys.partitioning import Partitioner

@final
class ByHash(Partitioner):
    def __init__(self, partitions: int, type_name: str) -> None: ...

@final
class ByKeyFields(Partitioner):
    def __init__(self, partitions: int, fields: KeyFields) -> None: ...

@final
class BySplitPoints(Partitioner):
    def __init__(self, type_name: str, points: Sequence[bytes]) -> None: ...
