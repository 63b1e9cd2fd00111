class Node:
    label: str

class InputColumn(Node):
    def __init__(self, label: str, column: int) -> None: ...

class Constant(Node):
    def __init__(self, label: str, value: object) -> None: ...

class Day(Node):
    def __init__(self, label: str, time: Node) -> None: ...

class Presence(Node):
    def __init__(self, label: str, operand: Node) -> None: ...
