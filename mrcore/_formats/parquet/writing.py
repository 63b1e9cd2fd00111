"""Writing packed rows as Parquet. Row blocks become batches, and the batches of a row group are encoded by column."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from copy import copy
from typing import Self

from mrcore._engine.budget import KIB, MIB, SMALLEST_ROW_GROUP, Budget
from mrcore._formats.batches.building import BatchMaker, RowBlock, Spares
from mrcore._formats.batches.output import OutputColumns, distinct
from mrcore._formats.batches.pass_through import PassThroughLayout
from mrcore._formats.batches.shapes import dictionaries_in, sure_shape
from mrcore._formats.data_types import NUMPY_OBJECTS
from mrcore._formats.parquet import new_reader, new_writer, pyarrow
from mrcore._formats.parquet.annotations import restore_types
from mrcore._formats.parquet.chunks import footer_of
from mrcore._formats.parquet.encodings import as_built
from mrcore._formats.parquet.flat_leaves import FlatLeaf
from mrcore._formats.parquet.gathering import Gatherer
from mrcore._formats.parquet.group_encoding import GroupEncoder, refusing
from mrcore._formats.parquet.leaves import Leaf, leaf_count, leaves_in
from mrcore._formats.parquet.metadata import with_geo_entry, with_row_count
from mrcore._formats.parquet.paging import Pager
from mrcore._formats.parquet.pipeline import Pipeline, pipeline
from mrcore._formats.parquet.spark_types import with_spark_entry
from mrcore._formats.parquet.sparse import held_size, is_sparse
from mrcore._formats.parquet.stitching import RollingStitcher, Stitcher
from mrcore._formats.table_outputs import TableOutput
from mrcore._io.codecs import Codec, Write
from mrcore._io.writing import FileSeries
from mrcore._native.base.memory import Buffer
from mrcore._native.columns.arrow_export import export_schema
from mrcore._native.columns.model import STRUCT, Field
from mrcore._native.columns.rows_to_columns import ChunkRows, SparseRows
from mrcore._native.parquet.layout import File
from mrcore._native.parquet.thrift import Struct
from mrcore._native.rows.sinks import PackedSink, Sink
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

SMALL_BLOCK, LARGE_BLOCK = 2 * MIB, 12 * MIB  # A large block's batch is given whole huge pages, which cost less.
BLOCKS_PER_GROUP = 6
# The first blocks are small at any budget, so that a small file does not depend on that. Where pyarrow ends its pages
# depends on them all, but a flat column's encoding on just one.
FIRST_BLOCKS = 8
# Each column of a batch and of a row group costs some time, so wide ones have this much for each.
BLOCK_PER_LEAF, GROUP_PER_COLUMN = 4 * KIB, 8 * KIB
OBJECT_BLOCK = MIB  # The size of a batch does not count what its Python objects take.
ENCODER_SIZE = 3 * LARGE_BLOCK  # A thread holds a block as rows and twice as columns, or pyarrow's buffers.
GROUPS_PER_FILE = 4  # A file of limited size has room for this many row groups before they are compressed.
COMPRESSIONS = ("snappy", "gzip", "zstd", "lz4")


class ParquetOutput(TableOutput):
    """Values that have no native type, such as a function's lists and dicts, are converted by pyarrow."""

    takes_columns = True
    _shared_steps: Pipeline | None = None

    def __init__(self, codec: Codec | None) -> None:
        super().__init__()
        pyarrow()
        self._compression = codec.name if codec else "snappy"
        if self._compression not in COMPRESSIONS:
            raise JobError(f"Parquet's codecs are {', '.join(COMPRESSIONS)}, and not {self._compression}")
        self._table, self._order = Field(STRUCT), list[tuple[int, bool]]()
        self._fields: list[Field] = []  # These are as they are built, which may be as objects.
        self._encoder = GroupEncoder([], [], {}, Pager(self._compression))
        self._pass_through: PassThroughLayout | None = None
        self._empty_footer, self._unordered = b"", set[int]()
        self._spares = Spares()
        self._group_size, self._groups_behind = SMALLEST_ROW_GROUP, 0

    def bound(self, columns: OutputColumns) -> Self:
        format = copy(self)
        fields = distinct(column.field for column in columns.columns or ())
        objects = {at: one.children[0]._replace(name=one.name) for at, one in enumerate(fields) if is_objects(one)}
        written = tuple(objects.get(place, field) for place, field in enumerate(fields))
        format._table = with_spark_entry(with_geo_entry(Field(STRUCT, "", 0, columns.metadata, written)))
        format._fields = list(map(as_built, fields)) if columns.pass_through else fields
        format._pass_through = columns.pass_through and columns.pass_through._replace(fields=format._fields)
        format._spares = Spares()
        footer, leaves, format._unordered = empty_footer(format._table)
        format._empty_footer, elements = bytes(footer), {leaf.column: leaf.element for leaf in leaves}
        flat_leaves = [FlatLeaf.of(field, elements[place]) for place, field in enumerate(format._fields)]
        object_types = {place: pyarrow().field(Exported(field)).type for place, field in objects.items()}
        format._encoder = GroupEncoder(format._fields, flat_leaves, object_types, Pager(self._compression))
        if not objects:
            format._order = [(leaf_count(written[:place]), descends) for place, descends in columns.ordering]
        return format

    def sink(self) -> Sink:
        return PackedSink()

    def threads(self, budget: Budget) -> int:
        """Fits the row groups to the budget too."""
        self._group_size, self._groups_behind = budget.row_group, budget.row_groups_behind
        return budget.library_workers(ENCODER_SIZE)

    @contextmanager
    def overlapping(self, threads: int) -> Iterator[tuple[Self, Callable[[ExitStack], object]]]:
        with pipeline(threads, self._groups_behind) as steps:
            (format := copy(self))._shared_steps = steps
            yield format, steps.close_after

    @contextmanager
    def part(self, write: Write, threads: int = 1) -> Iterator[Write]:
        size = max(self._group_size, GROUP_PER_COLUMN * len(self._fields))
        with (
            nullcontext(self._shared_steps) if self._shared_steps else pipeline(threads, self._groups_behind) as steps,
            self._writing(self._stitcher(write), steps, size, max(size, LARGE_BLOCK)) as take,
        ):
            yield take

    @contextmanager
    def rolling(self, files: FileSeries, threads: int = 1) -> Iterator[Write]:
        """A file ends with a row group, so those are made small enough to fill it well."""
        stitcher = RollingStitcher(files, self._stitcher, self._footer)
        size, block = min(self._group_size, files.limit // GROUPS_PER_FILE), files.limit // (4 * GROUPS_PER_FILE)
        with (
            pipeline(threads, self._groups_behind) as steps,
            self._writing(stitcher, steps, size, max(block, 1)) as take,
        ):
            yield take

    def _stitcher(self, write: Write) -> Stitcher:
        return Stitcher(write, self._order, self._unordered)

    @contextmanager
    def _writing(
        self, stitcher: Stitcher | RollingStitcher, steps: Pipeline, group_size: int, largest_block: int
    ) -> Iterator[Write]:
        # Where a dictionary's indices may run out, no row group could have the values of several batches.
        is_cramped = any(is_narrow(one) for field in self._fields for one in dictionaries_in(field))
        encoder = self._encoder
        small = OBJECT_BLOCK if encoder.object_types else LARGE_BLOCK if is_cramped else small_block(self._fields)
        usual = small if encoder.object_types else max(min(self._group_size // BLOCKS_PER_GROUP, LARGE_BLOCK), small)
        small, usual = min(small, largest_block), min(usual, largest_block)
        first = [small] * (1 if all(encoder.flat_leaves) else FIRST_BLOCKS)
        maker = BatchMaker(self._fields, usual, self._pass_through, first, self._spares)
        groups, is_begun = Gatherer(maker, encoder, 0 if is_cramped else group_size, steps, stitcher), False
        held: SparseRows | None = None  # These are a row group's rows, if they are sparse.

        def take(chunk: Buffer) -> None:
            nonlocal is_begun, held
            for row_block in maker.cut(ChunkRows(chunk).fill):
                if not is_begun:
                    pyarrow().default_memory_pool().release_unused()  # It keeps what reading the input took.
                    held = SparseRows(len(self._fields), 0) if self._is_sparse(row_block) else None
                is_begun = True
                if held is None:
                    groups.add(row_block)
                else:
                    held = hold(held, row_block)

        def hold(rows: SparseRows, row_block: RowBlock) -> SparseRows:
            rows.add(row_block.records)
            maker.recycle(row_block)
            if held_size(rows) < group_size:
                return rows
            stitcher.add(encoder.sparse_strips(rows, self._group_size // 2))
            return SparseRows(len(self._fields), row_block.rows_before + row_block.rows)

        yield take
        last = maker.rest()
        if not is_begun and last.rows and self._is_sparse(last):
            held = SparseRows(len(self._fields), 0)
        if held is None:
            groups.finish(last)
        elif (held := hold(held, last)).rows:
            stitcher.add(encoder.sparse_strips(held, self._group_size // 2))
        steps.then(lambda: stitcher.finish(self._footer(stitcher.rows)))

    def _is_sparse(self, first: RowBlock) -> bool:
        return not self._pass_through and is_sparse(self._fields, first)

    def _footer(self, rows: int) -> Struct:
        table = with_row_count(self._table, rows)
        return Struct(self._empty_footer) if table is self._table else empty_footer(table).footer


class EmptyFooter(NamedTuple):
    footer: Struct  # It has no row groups.
    leaves: list[Leaf]
    unordered: set[int]  # The values of these leaves have no order.


def empty_footer(table: Field) -> EmptyFooter:
    arrow = pyarrow()
    with refusing():
        schema = arrow.schema(Exported(table))
        with new_writer(sink := arrow.BufferOutputStream(), schema):
            pass
        new_reader().open(arrow.BufferReader(file := sink.getvalue()))  # It limits nesting.
    footer = footer_of(file)
    leaves = leaves_in(elements := list(map(Struct, footer.items(File.SCHEMA))))
    unordered = restore_types(table, leaves)
    return EmptyFooter(footer.put_items(File.SCHEMA, list(map(bytes, elements))), leaves, unordered)


def small_block(fields: Sequence[Field]) -> int:
    """The leaves within nested columns count only up to a bound, since the memory promise allows nothing for them."""
    leaves = max(min(leaf_count(fields), LARGE_BLOCK // (2 * BLOCK_PER_LEAF)), len(fields))
    return max(BLOCK_PER_LEAF * leaves, SMALL_BLOCK)


def is_objects(field: Field) -> bool:
    return field.format == NUMPY_OBJECTS


def is_narrow(dictionary: Field) -> bool:
    shape = sure_shape(dictionary)
    return shape.width < 4 and not 0 < len(shape.categories) <= shape.most_categories


class Exported(NamedTuple):
    """Shows a field to pyarrow."""

    field: Field

    def __arrow_c_schema__(self) -> object:
        return export_schema(self.field)
