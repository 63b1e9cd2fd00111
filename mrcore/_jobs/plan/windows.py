"""Dividing a window's columns into what is worked out as rows are read, and what needs them in order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mrcore._jobs.plan.expressions import Expression, is_windowed, signature


class Slot(NamedTuple):
    """Names a column of a WindowSource."""

    label: Any
    kind: str
    number: int = 0

    def __str__(self) -> str:
        return str(self.label)


class Window:
    """`outputs` are over the columns `names`. Records carry the `values`, starting with the natural key's."""

    def __init__(self, keys: Sequence[Expression], outputs: Sequence[Expression]) -> None:
        self.values: list[Expression] = []
        self.shifts: list[tuple[int, int]] = []
        self._slots: dict[Any, Slot] = {}
        for key in keys:
            self._slot(key)
        self.key_width = len(self.values)
        self.outputs = list(map(self._over_slots, outputs))
        values, shifts = ([slot for slot in self._slots.values() if slot.kind == kind] for kind in ("value", "shift"))
        self.names: list[Any] = [*values, Slot("row_number", "row number"), Slot("rank", "rank"), *shifts]

    def _over_slots(self, expression: Expression) -> Expression:
        if expression._operator == "constant":
            return expression
        if is_windowed(expression) and expression._operator not in ("row number", "rank", "shift"):
            return expression._over(lambda operands: map(self._over_slots, operands))
        return Expression("column", (), self._slot(expression), expression._name)

    def _slot(self, expression: Expression) -> Slot:
        operator, key = expression._operator, signature(expression)
        if operator in ("row number", "rank"):
            return Slot(operator.replace(" ", "_"), operator)
        if key not in self._slots and operator == "shift":
            self.shifts.append((self._slot(expression._operands[0]).number, expression._detail))
            self._slots[key] = Slot(expression._operands[0]._name, "shift", len(self.shifts))
        elif key not in self._slots:
            self._slots[key] = Slot(expression._name, "value", len(self.values))
            self.values.append(expression)
        return self._slots[key]
