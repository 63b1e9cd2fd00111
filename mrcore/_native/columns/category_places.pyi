from collections.abc import Iterable
from typing import final

from mrcore._native.rows.expressions import Node

@final
class CategoryPlace(Node):
    def __init__(self, label: str, operand: Node, categories: Iterable[object]) -> None: ...
