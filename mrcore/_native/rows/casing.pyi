from mrcore._native.expressions import Node

class ChangeCase(Node):
    def __init__(self, label: str, text: Node, upper: bool) -> None: ...
