from typing import final

from mrcore._native.keys.partitioning import Partitioner

@final
class KeyFields:
    options: str
    separator: bytes
    def __init__(self, options: str, separator: bytes = b"\t") -> None: ...

class TextPartitioner(Partitioner): ...

class KeyFieldPartitioner(Partitioner):
    def __init__(self, partitions: int, fields: KeyFields) -> None: ...
