"""Building batches of columns from packed rows. The rows are cut into row blocks, which any core may then take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, TypeVar

from mrcore._formats.batches.logical_values import value_storer
from mrcore._formats.batches.pass_through import PassThroughLayout
from mrcore._formats.batches.shapes import fixed_size, shape_of
from mrcore._formats.batches.types import describe, may_have_faults, storage_of
from mrcore._native.base.memory import Buffer
from mrcore._native.columns.arrow_export import capacity_of
from mrcore._native.columns.column_builder import ColumnWriter
from mrcore._native.columns.column_storage import Encoding, Storage
from mrcore._native.columns.model import NULLABLE, Built, Field
from mrcore._native.columns.nested_types import nested_type_of
from mrcore._native.columns.pass_through import RowUnpacker
from mrcore._native.columns.rows_to_columns import Transposer, fill_row_block
from mrcore._native.columns.value_unpacking import unpacker_for
from mrcore._native.sort.merge import Merge
from mrcore._tuples import NamedTuple

Made = TypeVar("Made")
KEPT_PER_COLUMN = 1 << 10


class RowBlock(NamedTuple):
    records: Buffer
    rows_before: int
    rows: int = 0


class Spares:
    """The buffers and builders that wait to be used again, since fresh memory costs more than filling it."""

    def __init__(self) -> None:
        self.records: list[Buffer] = []
        self.builders: list[Transposer | RowUnpacker] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Spares, ()


class BatchMaker:
    """One thread cuts row blocks, and any number `build` from them. One and its batch take about `size` bytes.

    The first few may have sizes of their own. Makers of the same fields may share their `spares`.
    """

    def __init__(
        self,
        fields: Sequence[Field],
        size: int,
        pass_through: PassThroughLayout | None = None,
        first_sizes: Iterable[int] = (),
        spares: Spares | None = None,
    ) -> None:
        self._fields, self._size, self._pass_through = list(fields), size, pass_through
        self._row_weight = sum(map(fixed_size, fields)) + 1
        self._sizes = chain(first_sizes, repeat(size))
        self._room, self._rows = next(self._sizes), 0
        self._spares = spares or Spares()
        self._open = self._new_block()

    def cut(self, fill: Callable[[Buffer, int, int], tuple[int, int]]) -> Iterator[RowBlock]:
        """Yields the row blocks that some rows `fill`. Where they are cut depends on nothing but the rows and sizes."""
        while True:
            count, self._room = fill(self._open.records, self._room, self._row_weight)
            self._rows += count
            if self._room > 0:
                return
            full, self._open, self._room = self.rest(), self._new_block(), next(self._sizes)
            yield full

    def rest(self) -> RowBlock:
        """Gives the row block that is being filled, which may be empty. After that it takes no more rows."""
        return self._open._replace(rows=self._rows - self._open.rows_before)

    def _new_block(self) -> RowBlock:
        return RowBlock(spare(self._spares.records, Buffer), self._rows)

    def row_blocks(self, merges: Iterable[Merge]) -> Iterator[RowBlock]:
        for rows in merges:
            yield from self.cut(partial(fill_row_block, rows))
        if self._open.records:
            yield self.rest()

    def build(self, row_block: RowBlock, finish: Callable[[Built], Made]) -> list[Made]:
        """Gives one batch, or more if a dictionary's indices run out. Each is valid only until `finish` returns."""
        builder = spare(self._spares.builders, self._new_builder)
        made, offset, builder.rows = list[Made](), 0, row_block.rows_before
        while not made or offset < len(row_block.records):
            offset = builder.add(row_block.records, offset)
            made.append(finish(built := builder.built()))
            builder.clear()
        self.recycle(row_block)
        # If its columns are large by turns, a builder would come to keep room for all of them at once.
        if capacity_of(built) <= 2 * self._size + KEPT_PER_COLUMN * len(self._fields):
            self._spares.builders.append(builder)
        return made

    def _new_builder(self) -> Transposer | RowUnpacker:
        return self._pass_through.unpacker() if self._pass_through else transposer_for(self._fields)

    def recycle(self, row_block: RowBlock) -> None:
        row_block.records.clear(2 * self._size)
        self._spares.records.append(row_block.records)


def spare(spares: list[Made], make: Callable[[], Made]) -> Made:
    """Takes one of the `spares`, or else makes one. Any thread may call it."""
    try:
        return spares.pop()
    except IndexError:
        return make()


def transposer_for(fields: Sequence[Field]) -> Transposer:
    return Transposer(list(map(writer_for, fields)), labels_of(fields))


def labels_of(fields: Sequence[Field]) -> list[tuple[str, str]]:
    return [(field.name, describe(field) + ("" if field.flags & NULLABLE else " not null")) for field in fields]


def writer_for(field: Field) -> ColumnWriter:
    storage, is_nullable = storage_of(field), bool(field.flags & NULLABLE)
    if storage and not field.dictionary and not may_have_faults(field):
        return ColumnWriter(storage, is_nullable, convert=value_storer(field))
    from mrcore._formats.batches.packed_values import categories_of, prefix_of

    if storage and field.dictionary:
        return ColumnWriter(storage, is_nullable, categories_of(field))
    shape = shape_of(field)
    assert shape
    json = None if storage else nested_type_of(field._replace(flags=NULLABLE))
    storage = storage or Storage(Encoding.PACKED, 0, None)
    return ColumnWriter(storage, is_nullable, (), unpacker_for(shape), prefix_of(field), json)
