from collections.abc import Sequence
from typing import final

_Place = tuple[int, int, bool]

@final
class LineCoder:
    def __init__(
        self,
        keys: Sequence[tuple[_Place, _Place, str, bool, bool]],
        lifted: Sequence[int],
        separator: bytes,
        terminator: bytes,
        *,
        reverse: bool,
        unique: bool,
        stable: bool,
    ) -> None: ...
