from typing import final

from mrcore._native.rows.expressions import Node, OfEach
from mrcore._native.values.zones import Zone

UNITS: dict[str, tuple[int, int]]

@final
class Truncate(OfEach):
    def __init__(
        self, label: str, operand: Node, unit: str, by_clock: Zone | None, by_instant: Zone | None
    ) -> None: ...
