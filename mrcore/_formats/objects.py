"""Inputs that are not files: Python iterables, and the rows of the job before."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from operator import itemgetter
from typing import Any

from mrcore._engine.external_sort import read_runs
from mrcore._formats.base import Schema, Sizing, Split, Table
from mrcore._formats.columns import Name, NoSuchColumn, typed
from mrcore._formats.conventions import Conventions
from mrcore._formats.data_types import DataType
from mrcore._formats.typed_tables import Declared, TypedTable
from mrcore._native.rows.batch import Source
from mrcore._native.rows.named_rows import completed
from mrcore._native.rows.py_rows import NumberedRecords, ObjectSource, PackedRows, Records
from mrcore._native.rows.sinks import PackedSource, UnreadSource
from mrcore._native.sort.runs import Run
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

WHOLE_ROW = "<row>"  # This is the one column of rows whose columns have not been named.
PACKED_ROW = "each row"
LARGEST_BUNDLE = 1024  # This many items are pickled together, which makes the cost of a call small beside theirs.


def object_schema(declared: Declared, conventions: Conventions) -> Schema:
    return Schema(list(declared) or [WHOLE_ROW], typed(declared), conventions)


def object_source(records: Records, function: Any, schema: Schema, names: Sequence[Name]) -> ObjectSource:
    declared = [name for name in schema.names if name != WHOLE_ROW]

    def pick(name: Name) -> tuple[str | None, int | None]:
        if isinstance(name, int):
            return None, name
        return (None, None) if name == WHOLE_ROW else (name, declared.index(name) if name in declared else None)

    return ObjectSource(records, function, [(*pick(name), name in schema.columns) for name in names], len(declared))


class ObjectSplit(Split):
    """Its records are Python objects already, and a `map` function is given them as they are."""

    @abstractmethod
    def records(self) -> Records: ...

    def open(self, names: Sequence[Name]) -> AbstractContextManager[Source]:
        return nullcontext(object_source(self.records(), None, self.schema, names))


class IterableTable(Table):
    def __init__(self, items: Iterable[Any], schema: Schema) -> None:
        self.items, self.schema = iter(items), schema

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        """Items are pickled as they come, which measures them. Splits start small, to share out even a few."""
        number = 1
        for made in count():
            bundles: list[bytes] = []
            first, room, stop = number, sizing.chunk, number + (1 << min(made // sizing.workers, 30))
            while room > 0 and number < stop:
                if not (bundle := Bundle(self.items, min(LARGEST_BUNDLE, stop - number), room)).count:
                    break
                bundles.append(b"".join(bundle.pieces))
                number, room = number + bundle.count, room - len(bundles[-1])
            if not bundles:
                return
            yield BundleSplit(self.schema, bundles, first)


class Bundle:
    """The pickle of a list of at most `most` items. They are drawn while it is written, until it fills its `room`."""

    def __init__(self, items: Iterator[Any], most: int, room: int) -> None:
        from mrcore._native.values.pickling import dump_with_code_to

        self.pieces: list[bytes] = []
        self._room, self._tickets, numbers = room, [None] * most, count()
        self._items = map(itemgetter(1), zip(self._tickets, items, numbers, strict=False))
        dump_with_code_to(self, self)
        self.count = next(numbers)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, self._items

    def write(self, piece: bytes) -> None:
        self.pieces.append(bytes(piece))
        self._room -= len(self.pieces[-1])
        if self._room <= 0:
            self._tickets.clear()


class BundleSplit(ObjectSplit):
    def __init__(self, schema: Schema, bundles: list[bytes], first_number: int) -> None:
        self.schema, self.bundles, self.first_number = schema, bundles, first_number

    def records(self) -> Records:
        import pickle

        return NumberedRecords((item for bundle in self.bundles for item in pickle.loads(bundle)), self.first_number)

    def locate(self, origin: int) -> str:
        return f"item {origin}"


class UpstreamTable(TypedTable):
    """Names the columns of the job before. Declared ones are taken by name, and those that it lacks by position."""

    fault, where = NoSuchColumn, "the job before"

    def __init__(self, given: Sequence[DataType] | None, declared: Declared, conventions: Conventions) -> None:
        columns = list(given or (DataType.unknown(str(name)) for name in declared))
        super().__init__(columns, declared, conventions)
        if None in (places := [self.titles.find(name, column) for name, column in declared.items()]):
            if len(declared) != len(columns):
                gives = self.titles.names()
                raise JobError(f"a job declares the columns {list(declared)}, but the one before it gives {gives}")
            for name, place in zip(declared, completed(places, len(places)) or range(len(places)), strict=True):
                columns[place or 0] = columns[place or 0].named(str(name))
            super().__init__(columns, declared, conventions)
        self.schema = self.presenting(self.schema) if columns else object_schema({}, conventions)

    def own_type(self, name: Name) -> DataType:
        return super().own_type(name) if self.columns else DataType.unknown()

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        raise AssertionError("Its rows are split by the UpstreamRows that `reading` returns.")

    def reading(self, names: Sequence[Name], stored: Sequence[int] | None = None) -> UpstreamRows:
        """`stored` has the places of the columns that the job before keeps, if it does not keep all."""
        at = {place: number for number, place in enumerate(range(len(self.columns)) if stored is None else stored)}
        return UpstreamRows(self.schema, len(at), {name: at[self.place_of(name)] for name in names if self.columns})


class UnreadTable(UpstreamTable):
    """Has each row of the job before as one column, just as it was packed."""

    def __init__(self, conventions: Conventions) -> None:
        super().__init__([DataType.of(bytes).named(PACKED_ROW)], {}, conventions)

    def reading(self, names: Sequence[Name], stored: Sequence[int] | None = None) -> UpstreamRows:
        return UpstreamRows(self.schema, None, {})


class UpstreamRows(NamedTuple):
    """Says where some columns are in the packed rows of the job before."""

    schema: Schema
    width: int | None  # If it is 0, the rows have no names. If it is None, they stay packed.
    fields: Mapping[Name, int]

    def splits(self, runs: Sequence[Run], rows_before: int) -> Iterator[Split]:
        for run in runs:
            if self.width is None:
                yield UnreadSplit(self.schema, run, rows_before + 1)
            elif self.width:
                yield PackedSplit(self.schema, run, rows_before + 1, self.width, self.fields)
            else:
                yield UnnamedSplit(self.schema, run, rows_before + 1)
            rows_before += run.records


class UpstreamSplit(Split):
    def __init__(self, schema: Schema, run: Run, first_number: int) -> None:
        self.schema, self.run, self.first_number = schema, run, first_number

    def locate(self, origin: int) -> str:
        return f"row {origin} from the job before"


class PackedSplit(UpstreamSplit):
    def __init__(self, schema: Schema, run: Run, first_number: int, width: int, fields: Mapping[Name, int]) -> None:
        super().__init__(schema, run, first_number)
        self.width, self.fields = width, fields

    def open(self, names: Sequence[Name]) -> AbstractContextManager[Source]:
        picks = [self.fields[name] for name in names]
        return nullcontext(PackedSource(read_runs([self.run]), self.width, picks, self.first_number))


class UnreadSplit(UpstreamSplit):
    def open(self, names: Sequence[Name]) -> AbstractContextManager[Source]:
        return nullcontext(UnreadSource(read_runs([self.run]), self.first_number))


class UnnamedSplit(UpstreamSplit, ObjectSplit):
    def records(self) -> Records:
        return NumberedRecords(PackedRows(read_runs([self.run])), self.first_number)
