"""Writing packed rows as Parquet."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any, Self

from mrcore._formats.batches.output import OutputColumns, RowMerges, build_batches, distinct, transposer_for
from mrcore._formats.column_types import NUMPY_OBJECTS, ColumnType
from mrcore._formats.columns import Name
from mrcore._formats.parquet import pyarrow
from mrcore._formats.table_outputs import Order, TableOutput
from mrcore._io.codecs import Codec, Write
from mrcore._native.base.memory import Buffer
from mrcore._native.columns.arrow_export import export_stream
from mrcore._native.columns.model import STRUCT, Built, Field
from mrcore._native.rows.sinks import PackedSink, Sink
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader
from mrcore.errors import JobError, OutputError

ROW_GROUP = 8 << 20  # It is fixed, so that files do not depend on the budget, and small enough to come on top of it.
OBJECT_BATCH = 64 << 10  # The size of a batch does not count what its Python objects take.
COMPRESSIONS = ("snappy", "gzip", "zstd", "lz4")


class ParquetOutput(TableOutput):
    """Values that have no native type, such as lists and dicts, are converted by pyarrow."""

    def __init__(self, codec: Codec | None) -> None:
        super().__init__()
        pyarrow()
        self._compression = codec.name if codec else "snappy"
        if self._compression not in COMPRESSIONS:
            raise JobError(f"Parquet's codecs are {', '.join(COMPRESSIONS)}, and not {self._compression}")
        self._table, self._order = Field(STRUCT), list[tuple[int, bool]]()
        self._object_types: dict[int, Any] = {}

    def needs_values(self, columns: Sequence[ColumnType]) -> bool:
        return not all(column.is_sure for column in columns)

    def bound(self, columns: OutputColumns, rows: RowMerges, order: Order, start: int = 0) -> Self:
        fields = [column.field for column in columns.columns or ()] if columns.is_sure else columns.survey(rows)[0]
        fields = [field if field.format else Field(NUMPY_OBJECTS, field.name) for field in fields]
        format = copy(self)
        format._object_types = {place - start: type for place, type in object_types(fields, rows).items()}
        format._table = Field(STRUCT, "", 0, columns.metadata, tuple(distinct(fields[start:])))
        format._order = list(order)
        return format

    def sink(self, names: Sequence[Name] | None) -> Sink:
        return PackedSink()

    @contextmanager
    def part(self, write: Write, threads: int = 1) -> Iterator[Write]:
        parquet, transposer = pyarrow().parquet, transposer_for(self._table.children)
        limit = OBJECT_BATCH * 16 if self._object_types else ROW_GROUP

        def take(chunk: Buffer) -> None:
            rows = Merge([ChunkReader(iter([chunk]))])
            while transposer.step(rows, limit):
                if transposer.is_full:
                    writer.write_table(self._as_table(transposer.take()))

        # None comes first in a key, and so last in one that descends.
        order = [parquet.SortingColumn(place, descends, not descends) for place, descends in self._order]
        sorted_by = order if order and not self._object_types else None
        schema, file = self._as_table(transposer.take()).schema, WritingFile(write)
        writer = parquet.ParquetWriter(file, schema, compression=self._compression, sorting_columns=sorted_by)
        try:
            yield take
            if transposer.length:
                writer.write_table(self._as_table(transposer.take()))
        except BaseException:
            file.write_to = len  # A stream must not get a footer that makes it look whole.
            with suppress(Exception):
                writer.close()
            raise
        writer.close()

    def _as_table(self, built: Built) -> Any:
        arrow, plain = pyarrow(), [at for at in range(len(built.children)) if at not in self._object_types]
        fields, columns = (tuple(parts[at] for at in plain) for parts in (self._table.children, built.children))
        stream = Stream(self._table._replace(children=fields), built._replace(children=columns))  # type: ignore[arg-type]
        table = arrow.RecordBatchReader.from_stream(stream).read_all()
        for place, type in self._object_types.items():
            column = arrow.array(built.children[place].objects, type)
            table = table.add_column(place, self._table.children[place].name, column)
        return table


def object_types(fields: Sequence[Field], rows: RowMerges) -> dict[int, Any]:
    """Has pyarrow find one type for each column of Python objects."""
    arrow = pyarrow()
    types = {place: arrow.null() for place, field in enumerate(fields) if field.format == NUMPY_OBJECTS}
    for built in build_batches(fields, rows, OBJECT_BATCH) if types else ():
        for place, known in types.items():
            try:
                both = [arrow.schema([("", type)]) for type in (known, arrow.array(built.children[place].objects).type)]
                types[place] = arrow.unify_schemas(both, promote_options="permissive").field(0).type
            except (arrow.ArrowException, OverflowError) as error:
                cause = f"no one type holds all its values ({error}); cast them to one"
                raise OutputError(f"output column {fields[place].name}: {cause}") from None
    return types


class Stream:
    """One batch, for pyarrow to take over."""

    def __init__(self, table: Field, batch: Built) -> None:
        self._table, self._batch = table, batch

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return export_stream(self._table, iter([self._batch]))


class WritingFile(io.RawIOBase):
    def __init__(self, write_to: Write) -> None:
        self.write_to = write_to

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.write_to(data)
        return len(data)
