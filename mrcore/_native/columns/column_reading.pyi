from typing import Any, final

from mrcore._native.columns.column_storage import Storage
from mrcore._native.columns.model import Array
from mrcore._native.columns.value_packing import Packer

class Reader:
    size: int

@final
class ColumnReader(Reader):
    def __init__(self, storage: Storage, array: Array, fallback: Reader | None = None) -> None: ...

@final
class PackedReader(Reader):
    def __init__(self, packer: Packer, prefix: bytes = b"", has_validity: bool = False) -> None: ...

@final
class FieldReader(Reader):
    def __init__(self, field: Reader, struct: Array) -> None: ...

@final
class RawValues:
    def __init__(self, storage: Storage) -> None: ...
    def __call__(self, raw: bytes) -> Any: ...
