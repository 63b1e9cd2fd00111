"""Encoding the batches of a row group, a strip of columns in each task."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

from mrcore._engine.budget import KIB, MIB
from mrcore._formats.parquet import new_writer, pyarrow
from mrcore._formats.parquet.chunks import EncodedChunk, Strip, strip_of
from mrcore._formats.parquet.encodings import is_varied
from mrcore._formats.parquet.flat_leaves import FlatLeaf
from mrcore._formats.parquet.paging import Pager, Relay
from mrcore._formats.parquet.sparse import strips
from mrcore._native.columns.arrow_export import OneBatch, borrowed, frozen, held_size
from mrcore._native.columns.model import STRUCT, Array, Built, Field
from mrcore._native.columns.rows_to_columns import SparseRows
from mrcore._native.parquet.page_encoding import EncodedPage, PageCompressor
from mrcore._tuples import NamedTuple
from mrcore.errors import OutputError

ENCODED_TOGETHER = MIB  # Small columns share a task until they have this many bytes.
# A column's dictionary and unfinished page take room. With less than this for each, a row group's batches are held.
PAGED_COLUMN = 1536 * KIB
ROW_SIZE = 4  # A row counts for this much more, so that no row group has more rows than pyarrow allows.


class Piece(NamedTuple):
    """Holds some rows of a row group."""

    # Each is an Array, pyarrow's array if it was made of Python objects, or a list if it has been cut into pages.
    columns: Sequence[Any]
    sizes: Sequence[int]  # Each column had this many bytes as it was built.
    rows: int
    ends_group: bool

    @property
    def is_paged(self) -> bool:
        return all(isinstance(column, list) for column in self.columns)


class GroupEncoder(NamedTuple):
    fields: Sequence[Field]  # These are as they are built, which may be as objects.
    flat_leaves: Sequence[FlatLeaf | None]
    object_types: Mapping[int, Any]
    pager: Pager

    def piece(self, group_size: int, relay: Relay, is_last: bool, built: Built) -> Piece:
        """Takes what it needs of a batch. With a `group_size` of 0, each batch is a row group."""
        objects, sizes = {}, list(map(held_size, built.children))
        with refusing():
            for place, type in self.object_types.items():
                objects[place] = pyarrow().array(built.children[place].objects, type)
                sizes[place] = objects[place].get_total_buffer_size()
        before = relay.take() if group_size else 0
        size = before + sum(sizes) + ROW_SIZE * built.length
        ends_group = is_last or size >= group_size
        relay.outbox.put(0 if ends_group else size)
        pages = {}
        if (before or not ends_group) and group_size >= PAGED_COLUMN * len(self.fields):
            pages = self._pages(built, relay, not before, ends_group)
        held = [place for place in range(len(sizes)) if place not in pages]
        copies = frozen(built._replace(children=[built.children[place] for place in held])).children
        columns = dict(zip(held, copies, strict=True)) | objects | pages
        return Piece([columns[place] for place in range(len(sizes))], sizes, built.length, ends_group)

    def _pages(self, built: Built, relay: Relay, is_first: bool, is_last: bool) -> dict[int, list[EncodedPage]]:
        pages = {}
        with self.pager.compressor() as compressor:
            for place, leaf in enumerate(self.flat_leaves):
                if leaf is None:
                    continue
                array = borrowed(built.children[place])
                cutter = self.pager.begin(place, leaf, self._repeats(place, array, False)) if is_first else relay.take()
                pages[place] = cutter.cut([array], is_last, compressor)
                if is_last:
                    self.pager.end(place, cutter)
                else:
                    relay.outbox.put(cutter)
            compressor.store()
        return pages

    def strips(self, group: Sequence[Piece], each: Callable[..., Iterable[Strip]]) -> Iterable[Strip]:
        """`each` is a `map`, which may begin its calls at once on other threads."""
        rows, columns = sum(piece.rows for piece in group), list(zip(*(piece.columns for piece in group), strict=True))
        tasks, room, last_way = list[range](), 0, None
        for place, sizes in enumerate(zip(*(piece.sizes for piece in group), strict=True)):
            # pyarrow takes one setting for the columns that it writes together.
            way = None if self.flat_leaves[place] else self._repeats(place, columns[place][0], len(group) == 1)
            if room <= 0 or way != last_way:
                tasks.append(range(place, place))
                room = ENCODED_TOGETHER
            tasks[-1], last_way = range(tasks[-1].start, place + 1), way
            room -= 0 if isinstance(columns[place][0], list) else sum(sizes)
        return each(partial(self._strip, columns, rows), tasks)

    def sparse_strips(self, rows: SparseRows, size: int) -> Iterator[Strip]:
        """Builds the columns of sparse rows too, about `size` bytes of them at a time."""
        for start, fields, built in strips(self.fields, rows, size):
            arrays, leaves = borrowed(built).children, list(filter(None, self.flat_leaves[start : start + len(fields)]))
            if len(leaves) < len(fields):
                yield self._by_pyarrow(table_of(fields, arrays, rows.rows), True)
                continue
            with self.pager.compressor() as to:
                chunks = [self.pager.encode(leaf, [one], True, to) for leaf, one in zip(leaves, arrays, strict=True)]
            yield Strip(chunks, rows.rows)

    def _repeats(self, place: int, first: Any, is_all: bool) -> bool:
        return place in self.object_types or not is_varied(self.fields[place], first, is_all)

    def _strip(self, columns: Sequence[Sequence[Any]], rows: int, places: range) -> Strip:
        """The `columns` own their memory, which so outlasts this call even if the part has failed meanwhile."""
        own = columns[places.start : places.stop]
        if self.flat_leaves[places.start]:
            with self.pager.compressor() as to:
                return Strip([self._flat_chunk(place, columns[place], to) for place in places], rows)
        tables = [self._table(places, piece) for piece in zip(*own, strict=True)]
        repeats = self._repeats(places.start, own[0][0], len(tables) == 1)
        return self._by_pyarrow(pyarrow().concat_tables(tables), repeats)

    def _flat_chunk(self, place: int, pieces: Sequence[Any], to: PageCompressor) -> EncodedChunk:
        leaf = self.flat_leaves[place]
        assert leaf
        if isinstance(pieces[0], list):
            return self.pager.chunk_of(leaf, list(chain.from_iterable(pieces)))
        return self.pager.encode(leaf, pieces, self._repeats(place, pieces[0], len(pieces) == 1), to)

    def _table(self, places: range, columns: Sequence[Any]) -> Any:
        plain = {at: column for at, column in zip(places, columns, strict=True) if at not in self.object_types}
        rows = columns[0].length if places.start in plain else len(columns[0])
        table = table_of([self.fields[at] for at in plain], list(plain.values()), rows)
        for number, at in enumerate(places):
            table = table if at in plain else table.add_column(number, self.fields[at].name, columns[number])
        return table

    def _by_pyarrow(self, table: Any, use_dictionary: bool) -> Strip:
        pool = pyarrow().system_memory_pool()
        options: dict[str, Any] = {"compression": self.pager.compression, "use_dictionary": use_dictionary}
        options["write_page_index"] = True
        options["write_batch_size"] = 1 << 14  # pyarrow's 1,024 values at a time are slower.
        file = pyarrow().BufferOutputStream(pool)
        with refusing(), new_writer(file, table.schema, memory_pool=pool, store_schema=False, **options) as writer:
            writer.write_table(table, table.num_rows)
        return strip_of(file.getvalue())


def table_of(fields: Sequence[Field], columns: Sequence[Array], rows: int) -> Any:
    batch = OneBatch(Field(STRUCT, children=tuple(fields)), Array(rows, 0, [0], None, columns, None, 0))
    with refusing():
        return pyarrow().RecordBatchReader.from_stream(batch).read_all()


@contextmanager
def refusing() -> Iterator[None]:
    arrow = pyarrow()
    try:
        yield
    except (arrow.ArrowNotImplementedError, arrow.ArrowInvalid, OSError) as error:
        cause = " ".join(str(error).split())
        if "with no child field" in cause:
            cause = f"{cause.partition('. Consider')[0]}, as when it is always {{}}; use --type COLUMN:text"
        raise OutputError(f"Parquet cannot hold the output: {cause}") from None
