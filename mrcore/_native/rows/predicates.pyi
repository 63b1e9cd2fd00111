from collections.abc import Collection

from mrcore._native.rows.expressions import Node

COMPARISONS: dict[str, int]

class Comparison(Node):
    def __init__(self, label: str, operator: str, left: Node, right: Node, mixed: bool) -> None: ...

class Membership(Node):
    def __init__(self, label: str, operand: Node, members: Collection[object], mixed: bool) -> None: ...

class Logic(Node):
    def __init__(self, label: str, table: int, left: Node, right: Node) -> None: ...
