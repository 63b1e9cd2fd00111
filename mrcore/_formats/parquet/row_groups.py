"""Reading a Parquet file's row groups, each task by itself."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import copy
from itertools import chain, compress, groupby
from typing import Any

from mrcore._formats.base import Schema, Split
from mrcore._formats.batches.nested_titles import Path
from mrcore._formats.batches.sources import BatchSlice, Pick, RowSpan, places_in, reading
from mrcore._formats.columns import Name, PassThroughColumns
from mrcore._formats.parquet import pyarrow
from mrcore._formats.parquet.batch_sizes import BatchSizes
from mrcore._formats.parquet.dictionaries import keeps_indices
from mrcore._formats.parquet.footers import reader_of, sections
from mrcore._formats.parquet.metadata import RangeIndex
from mrcore._formats.parquet.old_times import Calendar, with_counts, with_times
from mrcore._formats.parquet.opening import encrypted, naming_damage, opened
from mrcore._io.files import InputFile
from mrcore._native.columns.arrow_import import import_array, import_schema
from mrcore._native.columns.model import Array, Field
from mrcore._native.parquet.layout import Chunk, Group
from mrcore._native.parquet.thrift import Struct
from mrcore._native.rows.batch import Source
from mrcore._native.rows.chaining import ChainedSource
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError, printable


class StoredColumn(NamedTuple):
    name: str
    leaves: Sequence[int]  # A pandas index that is a range has none.
    widths: Sequence[int]  # Each leaf's values take this many bytes, apart from any text.
    int96_units: Sequence[str | None]  # A leaf with no unit is given as pyarrow reads it.
    fits: bool = True  # Those units hold its times.
    is_text: bool = False
    flat: Field | None = None  # This is its type, if it is one leaf whose statistics are of the values that are read.
    range: RangeIndex | None = None  # This gives its values, if it has no leaves.


class Storing(NamedTuple):
    """Says how a file stores some of its columns, which are known by their places."""

    file: InputFile
    head: bytes
    columns: Mapping[int, StoredColumn]
    calendar: Calendar | None  # It is None if no value need be checked.

    def batches(
        self,
        source: Any,
        bounds: Sequence[int],
        places: Sequence[int],
        size: int,
        rows_before: int = 0,
        may_be_indexed: Collection[int] = (),
    ) -> Iterator[tuple[Field, Array]]:
        """Yields structs of the columns at these ascending `places`, each of about `size` bytes, with their type.

        The text of those that `may_be_indexed` may come as a dictionary, so the type may change.
        """
        columns, table = [self.columns[place] for place in places], None
        if misfit := next((column.name for column in columns if not column.fits), None):
            cause = "has INT96 times outside the years 1678 to 2261, and nanoseconds too; no 64-bit type holds both"
            raise InputError(f"{self.file.name}: column {printable(misfit)} {cause}, so leave it out")
        units = [unit for column in columns for unit in column.int96_units]
        are_texts = [place in may_be_indexed and self.columns[place].is_text for place in places]
        texts = [column.leaves[0] for column in compress(columns, are_texts)]
        ranges = [(column.name, column.range) for column in columns if column.range]
        for batch, is_first in self._stored(source, bounds, columns, size, texts):
            for name, index in ranges:
                start = index.start + rows_before * index.step
                batch = batch.append_column(
                    name, pyarrow().arange(start, start + batch.num_rows * index.step, index.step)
                )
            rows_before += batch.num_rows
            schema, capsule = batch.__arrow_c_array__()
            if is_first or not table:
                table = with_times(import_schema(schema), iter(units))
                table = table._replace(children=tuple(map(marked, table.children, are_texts)))
            rows = (
                with_counts(import_array(capsule, table), iter(units)) if any(units) else import_array(capsule, table)
            )
            if self.calendar and (fault := self.calendar.fault(table, rows, iter([*units, None]))):
                raise InputError(f"{self.file.name}: {printable(fault)}")
            yield table, rows

    def _stored(
        self, source: Any, bounds: Sequence[int], columns: Sequence[StoredColumn], size: int, texts: Sequence[int]
    ) -> Iterator[tuple[Any, bool]]:
        """Yields pyarrow's batches, each with whether it is the first of its reader."""
        leaves = [leaf for column in columns for leaf in column.leaves]
        with naming_damage(self.file):
            for groups in sections(source, self.head, bounds):
                kept = indexed(source, groups, texts, size // len(leaves or [0]))
                sizes = self._sizes(source, groups, columns, kept, BatchSizes.for_columns(size, len(leaves)))
                reader = reader_of(source, self.head, groups, len(leaves), kept)
                is_first = True
                for batch in reader.iter_batches(sizes.first_rows, range(len(groups)), leaves, False):
                    if batch.num_rows:
                        reader.set_batch_size(sizes.rows_after(batch))
                        yield batch, is_first
                        is_first = False

    def _sizes(
        self,
        source: Any,
        groups: Sequence[memoryview],
        columns: Sequence[StoredColumn],
        indexed: Collection[int],
        sizes: BatchSizes,
    ) -> BatchSizes:
        leaves = [pair for column in columns for pair in zip(column.leaves, column.widths, strict=True)]
        widths = [None if leaf in indexed else width for leaf, width in leaves]
        for group in map(Struct, groups):
            chunks, details = dict(enumerate(group.items(Group.CHUNKS))), []
            for column in columns:
                for chunk in (Struct(chunks.get(leaf, b"\0")) for leaf in column.leaves):
                    if Chunk.ENCRYPTION in chunk:
                        raise encrypted(self.file.name, f"the Parquet column {printable(column.name)}")
                    details.append(Struct(chunk[Chunk.DETAILS]))
            sizes = sizes.with_group(source, group[Group.ROWS], details, widths)
        return sizes


def marked(field: Field, is_text: bool) -> Field:
    return field._replace(is_indexed=True) if is_text and field.dictionary else field


def indexed(source: Any, groups: Sequence[memoryview], leaves: Sequence[int], share: int) -> Sequence[int]:
    """Picks the leaves of text that are best read as dictionaries. Each leaf has a `share` of a batch's bytes."""
    for group in map(Struct, groups):
        chunks = group.items(Group.CHUNKS) if leaves else []
        leaves = [leaf for leaf in leaves if keeps_indices(source, Struct(Struct(chunks[leaf])[Chunk.DETAILS]), share)]
    return leaves


class RowGroups(Split):
    """`bounds` are those of the row groups' descriptions. `weight` is the file's bytes for each row."""

    def __init__(
        self,
        storing: Storing,
        schema: Schema,
        paths: Mapping[Name, Path],
        bounds: Sequence[int],
        rows_before: int,
        batch_size: int,
        weight: float,
    ) -> None:
        self.storing, self.schema, self.paths, self.bounds = storing, schema, paths, bounds
        self.rows_before, self.batch_size, self.weight = rows_before, batch_size, weight

    @contextmanager
    def open(self, names: Sequence[Name | PassThroughColumns]) -> Iterator[Source]:
        with opened(self.storing.file) as source, closing(self._sources(source, names)) as sources:
            yield ChainedSource(sources, len(names))

    def extremes(self, names: Collection[Name]) -> list[tuple[int, dict[Name, tuple[Any, Any]]]]:
        """Gives each row group's number of rows, and the least and greatest of these columns. None is unknown."""
        from mrcore._formats.parquet.extremes import UNKNOWN, Measured

        head, groups = self.storing.head, []
        columns = {name: self.storing.columns[self.paths[name][0]] for name in names}
        with naming_damage(self.storing.file), opened(self.storing.file) as source:
            flat = {name: Measured.of(head, one.leaves[0], one.flat) for name, one in columns.items() if one.flat}
            for group in map(Struct, chain.from_iterable(sections(source, head, self.bounds))):
                chunks = group.items(Group.CHUNKS)
                found = {name: flat[name].extremes(chunks) if name in flat else UNKNOWN for name in names}
                groups.append((group[Group.ROWS], found))
        return groups

    def only(self, rows: Sequence[int], are_wanted: Sequence[bool]) -> Iterator["RowGroups"]:
        """Yields a split for each stretch of wanted row groups, or else one with none. Each has so many `rows`."""
        start, rows_before = 0, self.rows_before
        for is_wanted, same in groupby(are_wanted):
            stop = start + len(list(same))
            if is_wanted or not any(are_wanted):
                split = copy(self)
                split.bounds, split.rows_before = self.bounds[start : stop + 1] if is_wanted else (), rows_before
                yield split
            start, rows_before = stop, rows_before + sum(rows[start:stop])

    def _pick(self, name: Name | PassThroughColumns, ranks: Mapping[int, int]) -> Pick:
        """`ranks` has the place in a batch of each of the file's columns that is read."""
        if isinstance(name, PassThroughColumns):
            return name._replace(columns=tuple(ranks[self.paths[one][0]] for one in name.columns))
        place, *inner = self.paths[name]
        return ranks[place], *inner

    def _sources(
        self, source: Any, names: Sequence[Name | PassThroughColumns]
    ) -> Generator[tuple[Source, int], None, None]:
        plain = [one for name in names for one in (name.columns if isinstance(name, PassThroughColumns) else [name])]
        places = sorted({self.paths[name][0] for name in plain})
        ranks, columns = {place: rank for rank, place in enumerate(places)}, [self.storing.columns[at] for at in places]
        picks = [self._pick(name, ranks) for name in names]
        labels = [columns[places_in([pick])[0]].name for pick in picks]
        # A column that passes through by itself is tagged with its type, which must therefore not change.
        alone = [name for name in names if isinstance(name, PassThroughColumns) and not name.is_row]
        before, known = self.rows_before, None
        others = set(places) - {self.paths[name.columns[0]][0] for name in alone}
        for table, rows in self.storing.batches(source, self.bounds, places, self.batch_size, before, others):
            if table is not known:
                known, readings = table, [reading(pick, table.children.__getitem__) for pick in picks]
            arrays = dict(enumerate(rows.children))
            span = RowSpan([read(arrays) for read in readings], rows, 0, rows.length)
            yield BatchSlice([span], labels, before + 1).open(), int(rows.length * self.weight)
            before += rows.length

    def locate(self, origin: int) -> str:
        return f"{self.storing.file.name}, row {origin}"
