from typing import final

from mrcore._native.columns.model import Field

@final
class NestedType:
    def __init__(self) -> None: ...
    def field(self, name: str) -> Field | None: ...

def nested_type_of(field: Field) -> NestedType | None: ...
