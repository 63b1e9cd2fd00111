"""Running a join whose right side may be looked up. If that does not fit, sorts give the same rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from mrcore._expressions.syntax import Expression, Expressions, col
from mrcore._formats.base import Schema as TableSchema
from mrcore._formats.objects import UpstreamRows
from mrcore._jobs.plan.exchanges import INPUT_PLACE
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Schema, Statistics
from mrcore._jobs.plan.reducers.joins import MergeJoin
from mrcore._jobs.plan.reducers.rows import PassThrough
from mrcore._jobs.plan.stages import Lookup, Reading, Sort, Stage
from mrcore._jobs.run.back_end import BackEnd, Input, Placement, Ready, Stored, plain_key
from mrcore._jobs.run.probing import HeldTable, Probing
from mrcore._jobs.run.scanning import Scanner
from mrcore._native.keys.partitioning import Partitioner
from mrcore._tuples import NamedTuple

UNPARTITIONED = Placement(1, Partitioner(1), True, False)


class AsTheyAre(PassThrough):
    """Passes on values that are in their final form."""

    given: Records
    types: Schema = ()

    @cached_property
    def records(self) -> tuple[Records, ...]:
        return (self.given,)

    @cached_property
    def schema(self) -> Schema:
        return self.types


class PlacedJoin(MergeJoin):
    """Has each left row's place after its values. Its rows are only stored, so nothing presents them."""

    given: tuple[Records, ...]

    @cached_property
    def records(self) -> tuple[Records, ...]:
        return self.given

    @cached_property
    def schema(self) -> Schema:
        return ()


class Joining(NamedTuple):
    """A join whose right side has been sorted, and perhaps made into a table."""

    back_end: BackEnd[Any, Any]
    join: MergeJoin
    left: Input
    right: Any
    statistics: Statistics
    held: HeldTable | None

    @classmethod
    def begin(cls, stage: Stage, back_end: BackEnd[Any, Any], input_of: Callable[..., Input]) -> Joining:
        join, exchange = stage.reducer, stage.exchange
        assert isinstance(join, MergeJoin) and isinstance(exchange, Lookup)
        left, right = map(input_of, stage.scans, join.records)
        side, statistics = back_end.exchange(right, join, UNPARTITIONED)
        held = back_end.lookup_table(side, join.records[1]) if exchange.may_probe else None
        if held:
            back_end.result.largest_groups = {"left": [], "right": [(plain_key(key), n) for n, key in held.largest]}
        return cls(back_end, join, left, side, statistics, held)

    def unordered(self, rows: UpstreamRows, scanner: Scanner) -> Input:
        """Gives the next stage its input, in the order of the left's rows or else of the keys."""
        if self.held:
            probing = Probing(self.join, self.held, self.statistics, rows, scanner.reading)
            own = self.left.scanner
            return Input(self.left.source, own._replace(records=scanner.records, probings=(*own.probings, probing)))
        return Input(Stored(self._merged(self.join, self.left), rows), scanner)

    def in_left_order(self, placement: Placement, parts: int | None) -> Ready:
        join, width = self.join, self.join.width
        as_they_are = partial(AsTheyAre, types=join.schema, form=join.form, pass_through=join.pass_through)
        if self.held:
            reducer = as_they_are(given=Records((), 0, columns(range(width))))
            input = self.unordered(self._rows(width), self._scanner(width, reducer.given))
            return Ready(Stage((), reducer, None), [input], (), parts or 1)
        left = self._with_own_origins() if self.left.scanner.reading.map else self.left
        records = left.scanner.records
        place = len(records.values)  # The key's values are the last of a record's, and the first of a row's.
        values = list(records.values)
        values.insert(place - records.group_fields, INPUT_PLACE)
        placed = PlacedJoin(
            how=join.how, sides=join.sides, given=(records._replace(values=tuple(values)), join.records[1])
        )
        kept = self._merged(placed, left._replace(scanner=left.scanner._replace(records=placed.given[0])))
        by_place = Records(columns([place]), 1, columns([at for at in range(width + 1) if at != place]))
        reducer = as_they_are(given=by_place)
        input = Input(Stored(kept, self._rows(width + 1)), self._scanner(width + 1, by_place))
        side, statistics = self.back_end.exchange(input, reducer, placement)
        return Ready(Stage((), reducer, Sort(is_total=True)), [side], [statistics], placement.partitions)

    def _merged(self, join: MergeJoin, left: Input) -> Any:
        side, statistics = self.back_end.exchange(left, join, UNPARTITIONED)
        join.check([statistics, self.statistics])
        return self.back_end.keep(Ready(Stage((), join), [side, self.right], [statistics, self.statistics], 1))

    def _with_own_origins(self) -> Input:
        """The rows that `map` gives for one item share its origin. Stored, each has a number."""
        records = self.left.scanner.records
        flat = Records((), 0, (*records.keys, *records.values))
        input = self.left._replace(scanner=self.left.scanner._replace(records=flat))
        kept = self.back_end.keep(Ready(Stage((), AsTheyAre(given=flat), None), [input], (), 1))
        width, count = len(flat.values), len(records.keys)
        keys = tuple(col(at).desc() if key._descending else col(at) for at, key in enumerate(records.keys))
        records = records._replace(keys=keys, values=columns(range(count, width)))
        return Input(Stored(kept, self._rows(width)), self._scanner(width, records))

    def _rows(self, width: int) -> UpstreamRows:
        schema = TableSchema(range(width), {}, self.back_end.options.conventions)
        return UpstreamRows(schema, width, {place: place for place in range(width)})

    def _scanner(self, width: int, records: Records) -> Scanner:
        reading = Reading(source_names=range(width), names=range(width))
        return self.left.scanner._replace(reading=reading, records=records, probings=())


def columns(places: Sequence[int]) -> Expressions:
    return tuple(Expression("column", (), place, place) for place in places)
