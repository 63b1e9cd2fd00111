"""Reading a Parquet file's row groups, each task by itself."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple

from mrcore._formats.base import Schema, Sizing, Split, Table
from mrcore._formats.batches.arrow_input import ArrowInput
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name, Titles
from mrcore._formats.parquet import pyarrow
from mrcore._io.files import InputFile
from mrcore._io.urls import is_url, open_to_read
from mrcore._native.columns.arrow_import import import_schema
from mrcore._native.columns.model import ORDERED, Field
from mrcore._native.rows.batch import Source
from mrcore._native.rows.chaining import ChainedSource
from mrcore.errors import InputError

READ_BUFFER = 256 << 10  # With a buffer, pyarrow reads a column page by page and not a whole row group at once.
MOST_BATCH_ROWS = 1 << 14  # Dictionary pages hide how large rows are, so a batch's rows are bounded too.


class Footer(NamedTuple):
    table: Field
    titles: Titles
    rows: list[int]  # Each row group has this many.
    row_size: int


@contextmanager
def opened(file: InputFile) -> Iterator[Any]:
    """Gives pyarrow's reader, and turns its complaints into ours."""
    arrow = pyarrow()
    try:
        with open_to_read(file.path, READ_BUFFER) if is_url(file.path) else arrow.OSFile(file.path) as source:
            yield arrow.parquet.ParquetFile(source, buffer_size=READ_BUFFER, pre_buffer=False)
    except (arrow.ArrowException, OSError) as error:
        # pyarrow's own OSErrors have no number, unlike the system's.
        if isinstance(error, MemoryError) or getattr(error, "errno", None) is not None:
            raise
        raise InputError(f"{file.name}: it cannot be read as Parquet: {' '.join(str(error).split())}") from None


def describe_file(file: InputFile) -> Footer:
    with opened(file) as reader:
        table = import_schema(reader.schema_arrow.__arrow_c_schema__())
        groups = [reader.metadata.row_group(number) for number in range(reader.num_row_groups)]
        fields = [with_categories(field, reader) if field.flags & ORDERED else field for field in table.children]
    rows, titles = [group.num_rows for group in groups], Titles([field.name for field in fields], file.name)
    row_size = sum(group.total_byte_size for group in groups) // max(sum(rows), 1) + 1
    return Footer(table._replace(children=tuple(fields)), titles, rows, row_size)


def with_categories(field: Field, reader: Any) -> Field:
    """The order of a dictionary's values is in its pages, and not in its type."""
    batch = next(reader.iter_batches(1, columns=[field.name], use_threads=False), None)
    return field._replace(categories=batch.column(0).dictionary.to_pylist()) if batch else field


class ParquetTable(Table):
    def __init__(self, file: InputFile, footer: Footer, schema: Schema, fields: Mapping[Name, int]) -> None:
        self.file, self.footer, self.schema, self.fields = file, footer, schema, fields
        self.arrow_schema = footer.table

    def own_type(self, name: Name) -> ColumnType:
        return ColumnType.like(self.footer.table.children[self.fields[name]])

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        """Each is some whole row groups."""
        before = list(accumulate(self.footer.rows, initial=0))
        weight = self.file.size / max(before[-1], 1)
        cuts = [0]
        for group in range(1, len(before)):
            if (before[group] - before[cuts[-1]]) * weight >= sizing.smallest or group == len(before) - 1:
                cuts.append(group)
        titles = {name: self.footer.titles.titles[field] for name, field in self.fields.items()}
        batch_rows = min(sizing.chunk // self.footer.row_size + 1, MOST_BATCH_ROWS) if sizing.chunk else MOST_BATCH_ROWS
        for start, stop in pairwise(cuts):
            yield RowGroups(self.file, self.schema, titles, range(start, stop), before[start], batch_rows, weight)


class RowGroups(Split):
    """`weight` is the file's bytes for each row, by which progress is told."""

    def __init__(
        self,
        file: InputFile,
        schema: Schema,
        titles: Mapping[Name, str],
        groups: range,
        rows_before: int,
        batch_rows: int,
        weight: float,
    ) -> None:
        self.file, self.schema, self.titles, self.groups = file, schema, titles, groups
        self.rows_before, self.batch_rows, self.weight = rows_before, batch_rows, weight

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[Source]:
        with opened(self.file) as reader:
            yield ChainedSource(self._sources(reader, [self.titles[name] for name in names]), len(names))

    def _sources(self, reader: Any, titles: list[str]) -> Iterator[tuple[Source, int]]:
        before = self.rows_before
        for batch in reader.iter_batches(self.batch_rows, self.groups, list(dict.fromkeys(titles)), use_threads=False):
            places = [batch.schema.get_field_index(title) for title in titles]
            try:
                portions = list(ArrowInput(batch).portions(places, repeat(1 << 40), 1))
            except InputError as error:
                raise InputError(f"{self.file.name}: {error}") from None
            for portion in portions:
                source = portion._replace(first_number=before + portion.first_number).open()
                yield source, int(batch.num_rows * self.weight)
            before += batch.num_rows

    def locate(self, origin: int) -> str:
        return f"{self.file.name}, row {origin}"
