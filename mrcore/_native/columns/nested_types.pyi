from typing import final

from mrcore._native.columns.model import Field

@final
class NestedType:
    def field(self, name: str) -> Field | None: ...

def nested_type_of(field: Field) -> NestedType | None: ...
