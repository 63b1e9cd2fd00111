from typing import final

from mrcore._native.rows.expressions import Node

@final
class ChangeCase(Node):
    def __init__(self, label: str, text: Node, upper: bool) -> None: ...
