from collections.abc import Sequence
from typing import final

@final
class Layout:
    group_fields: int
    values: int
    prefix_size: int
    def __init__(
        self, prefix_size: int, descending: Sequence[bool], group_fields: int, field_of: Sequence[int]
    ) -> None: ...
