"""What every reducer provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import Division, Range
from mrcore._expressions.binding import as_key, order_keys, value_in
from mrcore._expressions.operators import column_of
from mrcore._expressions.showing import shown
from mrcore._expressions.syntax import Expression, Expressions, col, signature
from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._formats.data_types import DataType
from mrcore._formats.objects import WHOLE_ROW
from mrcore._formats.outputs import OutputFormat
from mrcore._formats.presentations import STORED
from mrcore._frozen import Frozen
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.pieces import LargeGroup, Piece
from mrcore._native.columns.model import ColumnStatistics
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.rows.mapper import Collector
from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.sinks import Sink
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.sort_buffer import Sorter
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Worker
from mrcore.errors import JobError

if TYPE_CHECKING:
    from mrcore._formats.batches.pass_through import PassThroughLayout

Change = Callable[[Expression], Expression]
Schema = tuple[DataType, ...]


class Side(NamedTuple):
    """The keys and values of one input."""

    group_by: Expressions = ()
    order_by: Expressions = ()
    values: Expressions | None = None  # None stands for all the columns, until the input has been opened.
    has_scalar_key: bool = False
    has_scalar_values: bool = False
    is_presorted: bool = False  # Each of its files is in the order of its keys.

    def mapped(self, change: Change) -> Side:
        group_by, order_by, values = (tuple(map(change, some or ())) for some in self[:3])
        return self._replace(group_by=group_by, order_by=order_by, values=values)

    @property
    def keys(self) -> Expressions:
        return *(as_key(key, is_grouped=True) for key in self.group_by), *order_keys(self.order_by)

    def records(self, values: Iterable[Expression]) -> Records:
        keys = self.keys
        return Records(keys, len(self.group_by), tuple(values), is_ordered=self.is_presorted and bool(keys))

    def shown(self, columns: Iterable[Expression], form: str) -> list[Expression]:
        keys = set(map(signature, self.keys))
        return [shown(column, form, keys) for column in columns]

    def require_columns(self) -> None:
        if any(value._name == WHOLE_ROW for value in self.values or ()):
            raise JobError("this job needs columns, and its rows have none; name them with `columns`")


class Demand(NamedTuple):
    """What the taker of a reducer's rows asks of those that Python gives."""

    names: tuple[Name, ...] | None = None  # Rows that name their columns are put in this order.
    is_table: bool = False  # The rows must have names, so a dataclass stands for its fields.


class Statistics(NamedTuple):
    """What the map side has found in one input."""

    records: int
    columns: Sequence[ColumnStatistics]  # These are of its surveyed values, and then of its surveyed keys.


class Collecting(NamedTuple):
    """What one worker has, to make the records of one input."""

    records: Records
    partitioner: Partitioner
    table_size: int  # A combiner may take this much.
    sorter: Callable[..., Sorter]  # It takes a function that rewrites each run, and whether a combiner shares its room.
    bagged_values: int = 0

    @property
    def layout(self) -> Layout:
        return self.records.layout(self.partitioner.prefix_size)


class Reducing(NamedTuple):
    """What one task has, to reduce one range of keys."""

    range: Range
    worker: Worker
    merges: Sequence[Merge]
    layouts: Sequence[Layout]
    statistics: Sequence[Statistics]
    format: OutputFormat
    sink: Sink
    budget: Budget
    conventions: Conventions
    skips_bad: bool
    tmp: str | None
    memo: dict[str, Any]  # It lasts from one of a worker's tasks to the next.
    carry: Any = None  # A task that has a piece of a large group is told this of the others.


class Writing(NamedTuple):
    """A reducer at work. All but the `items` is complete once those have ended."""

    items: Iterable[Any]
    rows: Callable[[], int]
    tallies: Sequence[Any] = ()  # Each keeps count of one side's groups.
    results: Any = None  # This ResultWriter has the names of rows that Python gave.
    frames: Any = None  # These ReturnedFrames have their types.
    window: Any = None  # This WindowWriter has the rows that it skipped.
    counters: Callable[[], Mapping[str, int]] = dict

    @classmethod
    def by(cls, native: Any, at: Reducing, **others: Any) -> Writing:
        return cls(at.worker.chunks(native.fill), lambda: native.rows_out, **others)


class Reducer(Frozen, ABC):
    """A job declares one with the user's expressions. The plan has a copy whose expressions are bound to columns."""

    sides: tuple[Side, ...] = (Side(),)
    demand: Demand = Demand()
    form: str = STORED  # Its rows are wanted in this form.
    pass_through: PassThroughLayout | None = None  # If it is set, its rows are packed columns that it never reads.

    title: ClassVar[str]
    needs_whole_groups: ClassVar[bool] = True
    uses_all_values: ClassVar[bool] = False  # It looks at each of its values, whichever columns it gives.
    has_combiner: ClassVar[bool] = False
    counter_names: ClassVar[Sequence[str]] = ()

    @property
    def functions(self) -> list[Callable[..., Any]]:
        """The user's functions that its reduce tasks call."""
        return []

    @property
    def combiners(self) -> list[Callable[..., Any]]:
        """The user's functions that its map tasks call."""
        return []

    @property
    def side_names(self) -> Sequence[str]:
        """The names under which its sides' groups are counted, if they are."""
        return ()

    @property
    def outputs(self) -> Sequence[Any]:
        """The expressions or aggregates that give its columns."""
        return self.sides[0].values or ()

    @cached_property
    def shown_outputs(self) -> Sequence[Any]:
        """The same, in the form that is wanted."""
        return self.sides[0].shown(self.outputs, self.form)

    @property
    def takes_all_columns(self) -> bool:
        """Whether it has left its values to be the input's columns."""
        return self.sides[0].values is None

    def expressions(self) -> list[Expression]:
        return [expression for side in self.sides for some in side[:3] for expression in some or ()]

    def with_columns(self, names: Sequence[Name]) -> Self:
        """Is told the input's columns, which are its values unless it has named others."""
        [side] = self.sides
        return self if side.values is not None else self.with_values(map(col, names))

    def with_values(self, values: Iterable[Expression]) -> Self:
        return self.replace(sides=(self.sides[0]._replace(values=tuple(values)),))

    def mapped(self, change: Change) -> Self:
        return self.replace(sides=tuple(side.mapped(change) for side in self.sides))

    def places_for(self, needed: Collection[int]) -> Sequence[int]:
        """Lists the columns that it must give, if only some are `needed`. A row has at least one."""
        return sorted(needed) or [0][: len(self.outputs)]

    def keeping(self, places: Sequence[int]) -> Self:
        """Returns the reducer that gives just these of its columns."""
        return self.with_values(self.outputs[place] for place in places)

    @cached_property
    def schema(self) -> Schema | None:
        """It is None if only the rows can tell what the columns are."""
        return tuple(map(column_of, self.shown_outputs))

    @property
    def is_determined(self) -> bool:
        """Whether its rows can tell nothing more of its columns."""
        return self.schema is not None

    @property
    def ordering(self) -> list[tuple[int, bool]]:
        """The columns by which a part's rows are sorted, each with whether it descends."""
        given = [signature(one) if isinstance(one, Expression) else None for one in self.shown_outputs]
        ordering = []
        for key in self.records[0].keys if self.schema else ():
            if signature(value_in(key)) not in given:
                break
            ordering.append((given.index(signature(value_in(key))), key._descending))
        return ordering

    @property
    def sorted_keys(self) -> Sequence[Expression]:
        """The key fields in whose order it gives its rows."""
        if self.functions or not self.schema:
            return ()
        return self.records[0].varying_keys[: len(self.ordering) if self.sides[1:] else None]

    @cached_property
    def records(self) -> tuple[Records, ...]:
        return (self.sides[0].records(self.shown_outputs),)

    def collector(self, at: Collecting) -> Collector:
        return Collector(at.sorter(), at.layout, at.partitioner, True)

    def check(self, statistics: Sequence[Statistics]) -> None:
        """Raises JobError if the inputs' values show that it cannot work."""

    def needs_a_task(self, statistics: Sequence[Statistics]) -> bool:
        """Tells whether it has a row to give although there are no records."""
        return False

    @property
    def division(self) -> Division | None:
        """How a large group may be cut, if its `pieces` can share one among several tasks."""
        return None

    def pieces(self, group: LargeGroup) -> Iterable[Piece]:
        return [Piece.of(group.whole, len(self.sides))]

    @abstractmethod
    def writing(self, at: Reducing) -> Writing: ...
