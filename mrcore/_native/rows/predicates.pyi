from collections.abc import Collection
from typing import final

from mrcore._native.rows.expressions import Node

COMPARISONS: dict[str, int]

@final
class Comparison(Node):
    def __init__(self, label: str, operator: str, left: Node, right: Node, mixed: bool) -> None: ...

@final
class Membership(Node):
    def __init__(self, label: str, operand: Node, members: Collection[object], mixed: bool) -> None: ...

@final
class Logic(Node):
    def __init__(self, label: str, table: int, left: Node, right: Node) -> None: ...
