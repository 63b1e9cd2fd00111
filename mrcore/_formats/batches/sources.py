"""Inputs that come as columns, and cutting them into batch slices for tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from mrcore._formats.batches.nested_titles import Path, field_at
from mrcore._formats.batches.shapes import row_shape, shape_of, sure_shape
from mrcore._formats.batches.types import storage_of, unsupported
from mrcore._formats.columns import PassThroughColumns
from mrcore._native.columns.column_reading import ColumnReader, FieldReader, PackedReader, Reader
from mrcore._native.columns.column_source import ColumnSource
from mrcore._native.columns.model import Array, Field
from mrcore._native.columns.value_packing import packer_for
from mrcore._tuples import NamedTuple

Pick = Path | PassThroughColumns  # The columns of a PassThroughColumns are places here.
MakeReader = Callable[[Mapping[int, Array]], Reader]  # It is given one batch's columns, by their places.

BATCH_OVERHEAD = 1024  # Each column of each batch in hand is charged this many bytes, however short it is.


class RowSpan(NamedTuple):
    """Identifies some rows of one batch."""

    readers: list[Reader]
    rows: Array
    start: int
    stop: int


class BatchSlice(NamedTuple):
    """Holds one task's rows."""

    pieces: list[RowSpan]
    labels: list[str]
    first_number: int

    def open(self) -> ColumnSource:
        return ColumnSource(*self)


class BatchInput(ABC):
    """An input of columnar batches can be read only once. Its columns are identified by position."""

    fields: list[Field]  # A column that has no name is named "".
    metadata: bytes | None = None
    row_labels = 0  # This many of the last columns only label the rows, as the index of a pandas frame does.
    is_scalar = False  # This is true if the input is one bare array.

    @abstractmethod
    def batches(self, places: Sequence[int], size: int) -> Iterator[tuple[Array, int]]:
        """Yields structs of these columns, with the bytes of others that each keeps alive. `size` is a hint."""

    def label(self, place: int) -> str:
        return self.fields[place].name or str(place)

    def field(self, place: int) -> Field:
        """Unlike `fields`, this is exact even where only the values can tell the type."""
        return self.fields[place]

    def gather_categories(self) -> None:  # noqa: B027
        """Has the fields of dictionary columns get their values, by the time that all batches have been read."""

    def batch_slices(self, picks: Sequence[Pick], sizes: Iterable[int], ahead: int) -> Iterator[BatchSlice]:
        """Yields batch slices, each of about the next of `sizes` in bytes. `ahead` of them may be in hand at once."""
        readings, places = [reading(pick, self.field) for pick in picks], places_in(picks)
        labels = [self.label(places_in([pick])[0]) for pick in picks]
        sizes = iter(sizes)
        size = room = next(sizes)
        batch_slice, number = BatchSlice([], labels, 1), 1
        for batch, held in self.batches(places, size):
            columns = dict(zip(places, batch.children, strict=True))
            readers = [read(columns) for read in readings]
            row_size = sum(reader.size for reader in readers) / batch.length + 1
            # A batch that is large for its unused columns is cut up too, so that few such are held at once.
            row_size = max(row_size, min(held + row_size * batch.length, ahead * size) / batch.length)
            start, room = 0, room - BATCH_OVERHEAD * len(self.fields)
            while start < batch.length:
                stop = min(start + max(int(room / row_size), 0) + 1, batch.length)
                batch_slice.pieces.append(RowSpan(readers, batch, start, stop))
                room, number, start = room - int((stop - start) * row_size), number + stop - start, stop
                if room <= 0 or stop < batch.length:
                    yield batch_slice
                    batch_slice = BatchSlice([], labels, number)
                    size = room = next(sizes)
        if batch_slice.pieces:
            yield batch_slice


def reading(pick: Pick, field_of: Callable[[int], Field]) -> MakeReader:
    """Raises InputError for a type that cannot be read."""
    if isinstance(pick, PassThroughColumns) and pick.is_row:
        shape = row_shape([field_of(place) for place in pick.columns])

        def read_rows(columns: Mapping[int, Array]) -> Reader:
            chosen = [columns[place] for place in pick.columns]
            return PackedReader(packer_for(shape, Array(chosen[0].length, 0, [0], None, chosen)))

        return read_rows
    first, *inner = pick.columns if isinstance(pick, PassThroughColumns) else pick
    field = field_at(field_of(first), inner)
    if not (storage_of(field) or shape_of(field)):
        raise unsupported(field._replace(name=field.name or str(first)))
    read = column_reading(field, isinstance(pick, PassThroughColumns))
    return lambda columns: read_inside(columns[first], inner, read)


def places_in(picks: Iterable[Pick]) -> list[int]:
    """Lists the columns that must be read."""
    return list(
        dict.fromkeys(
            at for pick in picks for at in (pick.columns if isinstance(pick, PassThroughColumns) else pick[:1])
        )
    )


def column_reading(field: Field, takes_any_value: bool) -> Callable[[Array], Reader]:
    """Values travel packed if no cell can hold their type or, if it `takes_any_value`, where none can hold them."""
    if (storage := storage_of(field)) and not takes_any_value:
        return lambda array: ColumnReader(storage, array)
    from mrcore._formats.batches.packed_values import prefix_of

    shape, prefix, has_validity = sure_shape(field), prefix_of(field), not field.format.startswith("+u")

    def read(array: Array) -> Reader:
        packed = PackedReader(packer_for(shape, array), prefix, has_validity and field.format != "+r")
        return ColumnReader(storage, array, packed) if storage else packed

    return read


def read_inside(array: Array, places: Sequence[int], read: Callable[[Array], Reader]) -> Reader:
    if not places:
        return read(array)
    return FieldReader(read_inside(columns_of(array)[places[0]], places[1:], read), array)


def columns_of(struct: Array) -> list[Array]:
    return [one._replace(length=struct.length, offset=one.offset + struct.offset) for one in struct.children]
