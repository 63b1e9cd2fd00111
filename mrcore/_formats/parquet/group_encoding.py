"""Encoding the batches of a row group, a strip of columns in each task."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from typing import Any

from mrcore._engine.budget import MIB
from mrcore._formats.parquet import new_writer, pyarrow
from mrcore._formats.parquet.chunks import EncodedChunk, Strip, strip_of
from mrcore._formats.parquet.encodings import is_varied
from mrcore._formats.parquet.flat_leaves import FlatLeaf, chunk_encoder
from mrcore._formats.parquet.lending import Loan, Spares
from mrcore._formats.parquet.sparse import strips
from mrcore._native.columns.arrow_export import OneBatch, borrowed, frozen, held_size
from mrcore._native.columns.model import STRUCT, Array, Built, Field
from mrcore._native.columns.rows_to_columns import SparseRows
from mrcore._tuples import NamedTuple
from mrcore.errors import OutputError

ENCODED_TOGETHER = MIB  # Small columns share a task until they have this many bytes.


class Piece(NamedTuple):
    """Holds some rows of a row group."""

    columns: Sequence[Any]  # Each is an Array, or pyarrow's array if it was made of Python objects.
    sizes: Sequence[int]  # Each column has this many bytes.
    rows: int
    loan: Loan | None


class GroupEncoder(NamedTuple):
    fields: Sequence[Field]  # These are as they are built, which may be as objects.
    flat_leaves: Sequence[FlatLeaf | None]
    object_types: Mapping[int, Any]
    compression: str
    spare_encoders: Spares

    def piece(self, built: Built, loan: Loan | None = None) -> Piece:
        """With no `loan`, it copies the batch."""
        columns: list[Any] = list((frozen if loan is None else borrowed)(built).children)
        sizes = list(map(held_size, built.children))
        with refusing():
            for place, type in self.object_types.items():
                columns[place] = pyarrow().array(built.children[place].objects, type)
                sizes[place] = columns[place].get_total_buffer_size()
        return Piece(columns, sizes, built.length, loan)

    def strips(self, group: Sequence[Piece], each: Callable[..., Iterable[Strip]]) -> Iterable[Strip]:
        """`each` is a `map`, which may begin its calls at once on other threads."""
        rows, columns = sum(piece.rows for piece in group), list(zip(*(piece.columns for piece in group), strict=True))
        tasks, room, last_way = list[range](), 0, None
        for place, sizes in enumerate(zip(*(piece.sizes for piece in group), strict=True)):
            # pyarrow takes one setting for the columns that it writes together.
            way = None if self.flat_leaves[place] else self._repeats(place, columns[place][0], rows)
            if room <= 0 or way != last_way:
                tasks.append(range(place, place))
                room = ENCODED_TOGETHER
            tasks[-1], room, last_way = range(tasks[-1].start, place + 1), room - sum(sizes), way
        return each(partial(self._strip, columns, rows), tasks)

    def sparse_strips(self, rows: SparseRows, size: int) -> Iterator[Strip]:
        """Builds the columns of sparse rows too, about `size` bytes of them at a time."""
        for start, fields, built in strips(self.fields, rows, size):
            arrays, leaves = borrowed(built).children, list(filter(None, self.flat_leaves[start : start + len(fields)]))
            if len(leaves) == len(fields):
                yield Strip(self._flat_chunks(leaves, ([array] for array in arrays), repeat(True)), rows.rows)
            else:
                yield self._by_pyarrow(table_of(fields, arrays, rows.rows), True)

    def _repeats(self, place: int, first: Any, rows: int) -> bool:
        return place in self.object_types or not is_varied(self.fields[place], first, rows)

    def _strip(self, columns: Sequence[Sequence[Any]], rows: int, places: range) -> Strip:
        """The `columns` own their memory, which so outlasts this call even if the part has failed meanwhile."""
        repeats = (self._repeats(at, columns[at][0], rows) for at in places)
        own = columns[places.start : places.stop]
        if leaves := list(filter(None, self.flat_leaves[places.start : places.stop])):
            return Strip(self._flat_chunks(leaves, own, repeats), rows)
        tables = [self._table(places, piece) for piece in zip(*own, strict=True)]
        return self._by_pyarrow(pyarrow().concat_tables(tables), next(repeats))

    def _flat_chunks(
        self, leaves: Sequence[FlatLeaf], columns: Iterable[Sequence[Array]], repeats: Iterable[bool]
    ) -> list[EncodedChunk]:
        encoder = self.spare_encoders.take() or chunk_encoder(self.compression)
        chunks = list(map(EncodedChunk._make, map(encoder.encode, leaves, columns, repeats)))
        self.spare_encoders.append(encoder)
        return chunks

    def _table(self, places: range, columns: Sequence[Any]) -> Any:
        plain = {at: column for at, column in zip(places, columns, strict=True) if at not in self.object_types}
        rows = columns[0].length if places.start in plain else len(columns[0])
        table = table_of([self.fields[at] for at in plain], list(plain.values()), rows)
        for number, at in enumerate(places):
            table = table if at in plain else table.add_column(number, self.fields[at].name, columns[number])
        return table

    def _by_pyarrow(self, table: Any, use_dictionary: bool) -> Strip:
        pool = pyarrow().system_memory_pool()
        options: dict[str, Any] = {"compression": self.compression, "use_dictionary": use_dictionary}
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
