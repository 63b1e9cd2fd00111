from mrcore._native.rows.expressions import Node

class ChangeCase(Node):
    def __init__(self, label: str, text: Node, upper: bool) -> None: ...
