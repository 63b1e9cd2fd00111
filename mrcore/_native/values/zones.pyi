from collections.abc import Callable

class Zone:
    def __init__(self, offset_of: Callable[[int], int]) -> None: ...
