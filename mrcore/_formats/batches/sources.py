"""Inputs that come as columns, and cutting them into portions for tasks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mrcore._formats.batches.types import describe, storage_of
from mrcore._native.columns.column_source import ColumnReader, ColumnSource
from mrcore._native.columns.column_storage import Storage
from mrcore._native.columns.model import Array, Field
from mrcore.errors import InputError

BATCH_OVERHEAD = 1024  # Each column of each batch in hand is charged this many bytes, however short it is.


class BatchSlice(NamedTuple):
    """Identifies some rows of one batch."""

    readers: list[ColumnReader]
    rows: Array
    start: int
    stop: int


class Portion(NamedTuple):
    """Holds one task's rows."""

    pieces: list[BatchSlice]
    labels: list[str]
    first_number: int

    def open(self) -> ColumnSource:
        return ColumnSource(*self)


class BatchInput(ABC):
    """An input of columnar batches can be read only once. Its columns are identified by position."""

    fields: list[Field]  # A column that has no name is named "".
    metadata: bytes | None = None
    is_scalar = False  # This is true if the input is one bare array.

    @abstractmethod
    def batches(self, places: Sequence[int], size: int) -> Iterator[tuple[Array, int]]:
        """Yields structs of these columns, each with the bytes that it keeps alive. `size` is a hint, in bytes."""

    def label(self, place: int) -> str:
        return self.fields[place].name or str(place)

    def storage(self, place: int) -> Storage:
        if storage := storage_of(self.fields[place]):
            return storage
        kind = describe(self.fields[place])
        raise InputError(f"column {self.label(place)} has the unsupported type {kind}; convert it or leave it out")

    def portions(self, places: Sequence[int], sizes: Iterable[int], ahead: int) -> Iterator[Portion]:
        """Yields portions, each of about the next of `sizes` in bytes. `ahead` of them may be in hand at once."""
        storages, labels = [self.storage(place) for place in places], [self.label(place) for place in places]
        sizes = iter(sizes)
        size = room = next(sizes)
        portion, number = Portion([], labels, 1), 1
        for batch, held in self.batches(places, size):
            readers = list(map(ColumnReader, storages, batch.children))
            row_size = sum(reader.size for reader in readers) / batch.length + 1
            # A batch that is large for its unused columns is cut up too, so that few such are held at once.
            row_size = max(row_size, min(held, ahead * size) / batch.length)
            start, room = 0, room - BATCH_OVERHEAD * len(self.fields)
            while start < batch.length:
                stop = min(start + max(int(room / row_size), 0) + 1, batch.length)
                portion.pieces.append(BatchSlice(readers, batch, start, stop))
                room, number, start = room - int((stop - start) * row_size), number + stop - start, stop
                if room <= 0 or stop < batch.length:
                    yield portion
                    portion = Portion([], labels, number)
                    size = room = next(sizes)
        if portion.pieces:
            yield portion
