from typing import final

from mrcore._native.rows.expressions import Node, OfEach

@final
class Slice(OfEach):
    def __init__(self, label: str, operand: Node, start: int, stop: int) -> None: ...

@final
class Search(OfEach):
    def __init__(self, label: str, operand: Node, wanted: str, at_start: bool) -> None: ...
