from collections.abc import Callable
from typing import final

@final
class Zone:
    def __init__(self, offset_of: Callable[[int], int]) -> None: ...
