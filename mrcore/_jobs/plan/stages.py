"""A plan, and the stages that it is a tree of. Nothing in it changes once it is compiled."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from mrcore._expressions.syntax import Expressions
from mrcore._formats.assumptions import Check
from mrcore._formats.columns import Column, Name
from mrcore._formats.objects import UpstreamTable
from mrcore._formats.presentations import PYTHON
from mrcore._jobs.plan.reducers.base import Reducer, Schema
from mrcore._scans.sources import Source
from mrcore._tuples import NamedTuple


class Needs(NamedTuple):
    """What an output asks of the plan."""

    names: bool = False  # The columns' names must be known before any row is written.
    types: bool = False  # So must their exact types.
    keeps_types: bool = False  # Columns of Arrow's stay as they are, with their dictionaries and a frame's index.
    takes_objects: bool = False  # pyarrow may convert Python's own values.
    order: tuple[Name, ...] | None = None  # A function's rows that name their columns are put in this order.
    parts: int | None = None  # It is a folder of this many parts, and otherwise one sequence.
    partition_by: Sequence[str] = ()
    is_table: bool = False  # A dataclass among a function's rows stands for its fields.
    form: str = PYTHON


class Reading(NamedTuple):
    """What a task does with a source's rows, before it makes records or output of them."""

    map: Any = None
    columns: Mapping[Name, Column | None] = {}  # These are the columns that `map` yields.
    conditions: Expressions = ()
    source_names: Sequence[Any] = ()  # The source is asked for these columns.
    names: Sequence[Any] = ()  # The expressions use these, which are the source's unless there is a `map`.
    map_inputs: Expressions = ()  # These give the source's columns as `map` is to see them.
    takes_all: bool = False  # The job wants every column that the source has, and not just some that it names.
    checks: Sequence[Check] = ()  # The plan holds only if the source's values bear these out.


class Scan(NamedTuple):
    source: Source | Upstream
    reading: Reading = Reading()


class Sort(NamedTuple):
    """The exchange that sorts a stage's records by their keys. If it `is_total`, its parts are ranges of those."""

    is_total: bool = False
    seed: tuple[int, int] | None = None  # The key is a shuffle with this seed, so even ranges need no sample.


class Merge(NamedTuple):
    """The exchange that merges the presorted sides as they are read. A back end that cannot do so sorts them too."""

    is_total: bool = False
    seed: None = None


class Lookup(NamedTuple):
    """The exchange of a join whose left rows probe a table of its right. If that does not fit, both are sorted."""

    keeps_order: bool  # Its rows come in the left's order. Otherwise the next stage takes them in any.
    may_probe: bool = True
    is_total: bool = True
    seed: None = None


class Stage(NamedTuple):
    """With no exchange, its one scan's rows stream to the output in the input's order."""

    scans: tuple[Scan, ...]
    reducer: Reducer
    exchange: Sort | Merge | Lookup | None = Sort()

    def tree(self) -> Iterator[Stage]:
        """Yields the stages that feed it and have yet to run, and then itself."""
        for scan in self.scans:
            if isinstance(scan.source, Upstream) and isinstance(scan.source.producer, Stage):
                yield from scan.source.producer.tree()
        yield self

    def with_producers(self, change: Callable[[Stage], Stage]) -> Stage:
        """Changes each stage that feeds this one."""
        scans = [
            scan._replace(source=source._replace(producer=change(source.producer)))
            if isinstance(source := scan.source, Upstream) and isinstance(source.producer, Stage)
            else scan
            for scan in self.scans
        ]
        return self._replace(scans=tuple(scans))

    @property
    def calls_python(self) -> bool:
        return bool(self.reducer.functions) or any(scan.reading.map for scan in self.scans)


class Discovered(NamedTuple):
    """A stage that has been run, since only its rows could tell their columns."""

    stage: Stage
    schema: Schema | None
    rows: Any  # The back end keeps them.
    parts: int


class Upstream(NamedTuple):
    """The output of an earlier stage, as the source of a scan."""

    producer: Stage | Discovered
    table: UpstreamTable
    stored: Sequence[int] | None = None  # The producer gives only these of the table's columns.


class Plan(NamedTuple):
    stage: Stage
    ordering: Sequence[tuple[int, bool]]  # Each part is sorted by these columns, each of which may descend.
