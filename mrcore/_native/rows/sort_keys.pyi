from typing import final

from mrcore._native.rows.expressions import Node, OfEach

@final
class IsEmpty(OfEach): ...

@final
class WithoutLineEnd(OfEach): ...

@final
class NaturalKey(OfEach): ...

@final
class InputPlace(Node):
    def __init__(self, label: str, input_number: int) -> None: ...
