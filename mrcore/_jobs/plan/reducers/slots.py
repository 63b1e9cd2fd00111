"""Dividing a window's columns into what is worked out as rows are read, and what needs them in order."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, Any

from mrcore._engine.external_sort import Division
from mrcore._expressions.lengths import Length
from mrcore._expressions.measures import ORDERED, WRITTEN, Frame
from mrcore._expressions.nodes import NodeBuilder
from mrcore._expressions.reading import measured_type
from mrcore._expressions.syntax import WINDOW_OPERATORS, Expression, is_windowed, parts_of, signature
from mrcore._formats.base import Schema
from mrcore._jobs.plan.reducers.base import Reducing, Writing
from mrcore._jobs.plan.reducers.pieces import ALL
from mrcore._native.rows.expressions import Node
from mrcore._native.rows.folds import Fold
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items
from mrcore.errors import BadSum, InputError

if TYPE_CHECKING:
    from mrcore._native.rows import window_columns
    from mrcore._native.rows.held_rows import Storage
    from mrcore._native.rows.window_rows import GroupRankings


class Slot(NamedTuple):
    """Names a column that a reducer works out before its expressions."""

    label: Any
    number: int

    def __str__(self) -> str:
        return str(self.label)


ROW_NUMBER, RANK = Slot("row_number", -1), Slot("rank", -2)


class FoldInput(NamedTuple):
    make: Callable[[], Fold]
    column: int
    is_counted: bool = False  # The fold takes 1 for each value.


class Framed(NamedTuple):
    """An aggregate in a frame. With no inputs it counts the rows."""

    slot: Slot
    aggregate: Expression
    inputs: list[FoldInput]


class Carry(NamedTuple):
    """Where a task takes up a group. Its own rows are those from `start` to `stop`, among all that it reads."""

    resume: Callable[[Sequence[window_columns.WindowColumns]], None] = lambda parts: None
    rows_before: int = 0
    start: int = 0
    stop: int = ALL


def label_of(expression: Expression) -> Any:
    """Messages name the column that a value comes from."""
    read = [part for part in parts_of(expression) if part._operator == "column"]
    return (*read, expression)[0]._name


def over_slots(expression: Expression, slot_of: Callable[[Expression], Slot]) -> Expression:
    """Puts a slot in place of each window's column, and of each largest part that has none of those."""
    is_constant = all(part._operands or part._operator == "constant" for part in parts_of(expression))
    if expression._operator not in WINDOW_OPERATORS and (is_constant or is_windowed(expression)):
        return expression._over(lambda operands: (over_slots(operand, slot_of) for operand in operands))
    return Expression("column", (), slot_of(expression), expression._name)


def nodes_for(outputs: Sequence[Expression], slots: Sequence[Any], at: Reducing) -> list[Node]:
    return NodeBuilder(Schema(slots, {}, at.conventions), slots).build_all(outputs)


class Slots(ABC):
    """Records carry the `values`, of which the `keys` are the natural key. The `outputs` are over the slots."""

    keys: list[int]
    outputs: list[Expression]

    def __init__(self, values: Sequence[Expression] = ()) -> None:
        self.values = list(values)
        self.whole_group_rankings: list[tuple[Expression, Slot]] = []
        self._places = {signature(value): place for place, value in enumerate(values)}
        self._slots: dict[Any, Slot] = {}
        self._shifts: dict[Slot, tuple[int, int]] = {}
        self._sessions: dict[Slot, tuple[Length, int]] = {}
        self._frames: dict[Frame, list[Framed]] = {}
        self._has_rank = False
        self._order = 0  # This value is the order, if some length is measured along that.

    @abstractmethod
    def order_for(self, length: Length) -> Expression:
        """Raises JobError if the order cannot be measured by the length."""

    @abstractmethod
    def inputs_of(self, aggregate: Expression) -> list[FoldInput]: ...

    def is_carried(self, value: Expression) -> bool:
        return signature(value) in self._places

    def carried(self, value: Expression) -> int:
        """Returns the value's place in the records."""
        if not self.is_carried(value):
            self._places[signature(value)] = len(self.values)
            self.values.append(value)
        return self._places[signature(value)]

    def over_slots(self, expression: Expression) -> Expression:
        return over_slots(expression, self._slot_of)

    def _slot_of(self, expression: Expression) -> Slot:
        operator, detail = expression._operator, expression._detail
        if operator in ("row number", "rank"):
            self._has_rank |= operator == "rank"
            return RANK if operator == "rank" else ROW_NUMBER
        if operator not in WINDOW_OPERATORS:
            return self._value_slot(self.carried(expression))
        if (key := signature(expression)) in self._slots:
            return self._slots[key]
        # Values have the numbers from 0 up.
        slot = self._slots[key] = Slot(label_of(expression), RANK.number - 1 - len(self._slots))
        if operator == "shift":
            self._shifts[slot] = self.carried(expression._operands[0]), detail
        elif operator == "session":
            self._order = self.carried(self.order_for(detail))
            self._sessions[slot] = detail, self._order
        elif detail.is_ranked:
            self.whole_group_rankings.append((expression, slot))
        else:
            if detail.frame.span:
                self._order = self.carried(self.order_for(detail.frame.span))
            self._frames.setdefault(detail.frame, []).append(Framed(slot, expression, self.inputs_of(expression)))
        return slot

    def _value_slot(self, place: int) -> Slot:
        return Slot(self.values[place]._name, place)

    @property
    def division(self) -> Division:
        return Division(self._has_rank or any(frame.end == "ties" for frame in self._frames))

    @property
    def reach(self) -> tuple[int, int]:
        """The numbers of rows that it looks behind and ahead, spans aside."""
        distances = [0, *(distance for _, distance in self._shifts.values()), *(-one.rows for one in self._frames)]
        return -min(distances), max(distances)

    def parts(self, storage: Storage) -> list[Any]:
        """Makes its frames, and then its sessions."""
        from mrcore._native.rows.window_columns import Session

        sessions = self._sessions.values()
        rulers = [(gap.ruler(measured_type(self.values[order])), order) for gap, order in sessions]
        return [*(self._frame(frame, storage) for frame in self._frames), *starmap(Session, rulers)]

    def writing(self, at: Reducing, rankings: GroupRankings | None, drops_ties: bool) -> Writing:
        from mrcore._native.rows.held_rows import Storage
        from mrcore._native.rows.window_rows import WindowRows
        from mrcore._native.rows.windows import WindowSource, WindowWriter

        storage, carry = Storage(at.budget.held_rows, at.tmp), at.carry or Carry()
        carry.resume(parts := self.parts(storage))
        rows = WindowRows(at.merges[0], at.layouts[0], rankings, carry.rows_before)
        source = WindowSource(rows, parts, list(self._shifts.values()), storage)
        slots = [*map(self._value_slot, range(len(self.values))), *(slot for _, slot in self.whole_group_rankings)]
        slots += [ROW_NUMBER, RANK, *(one.slot for some in self._frames.values() for one in some)]
        nodes = nodes_for(self.outputs, [*slots, *self._sessions, *self._shifts], at)
        writer = WindowWriter(source, nodes, self.keys, drops_ties, carry.start, carry.stop, at.skips_bad, at.sink)
        items = self._naming_bad_sums(at.worker.chunks(writer.fill), parts[: len(self._frames)])
        return Writing(items, lambda: writer.rows_out, [rows], window=writer)

    def _frame(self, frame: Frame, storage: Storage) -> window_columns.Frame:
        from mrcore._native.rows import window_columns
        from mrcore._native.rows.candidates import Candidates

        inputs: list[tuple[Fold, int, bool, Candidates | None]] = []
        places = []
        for _, aggregate, own in self._frames[frame]:
            places.append(len(inputs) if own else None)
            picks = frame.slides and aggregate._detail.takes in (ORDERED, WRITTEN)
            for make, column, is_counted in own:
                inputs.append(
                    (make(), column, is_counted, Candidates(aggregate._detail.kind, storage) if picks else None)
                )
        ruler = frame.span.ruler(measured_type(self.values[self._order])) if frame.span else None
        return window_columns.Frame(frame.start, frame.end, frame.rows, ruler, self._order, inputs, places)

    def _naming_bad_sums(self, items: Items, frames: Sequence[window_columns.Frame]) -> Items:
        try:
            yield from items
        except BadSum as error:
            [name] = [
                [one.slot for one in some for _ in one.inputs][frame.fold_at_hand]
                for frame, some in zip(frames, self._frames.values(), strict=True)
                if frame.fold_at_hand >= 0
            ]
            raise InputError(f"column {name}: {error.args[0]}") from None
