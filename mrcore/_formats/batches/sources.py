"""Inputs that come as columns, and cutting them into portions for tasks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mrcore._formats.batches.types import describe, storage_of
from mrcore._native.columns.column_source import ColumnReader, ColumnSource
from mrcore._native.columns.column_storage import Storage
from mrcore._native.columns.model import Array, Field
from mrcore.errors import InputError

BATCH_OVERHEAD = 1024  # bytes for each column of each batch in hand, however short


class BatchSlice(NamedTuple):
    """Some rows of one batch."""

    readers: list[ColumnReader]
    rows: Array
    start: int
    stop: int


class Portion(NamedTuple):
    """One task's rows."""

    pieces: list[BatchSlice]
    labels: list[str]
    first_number: int

    def open(self) -> ColumnSource:
        return ColumnSource(*self)


class BatchInput(ABC):
    """Can be read once. Columns are told apart by their places."""

    fields: list[Field]  # a column that has no name is named ""
    metadata: bytes | None = None
    is_scalar = False  # it is one bare array

    @abstractmethod
    def batches(self, places: Sequence[int], size: int) -> Iterator[tuple[Array, int]]:
        """Structs of these columns, each with the bytes that it keeps alive. `size` is how many would suit."""

    def label(self, place: int) -> str:
        return self.fields[place].name or str(place)

    def storage(self, place: int) -> Storage:
        if storage := storage_of(self.fields[place]):
            return storage
        kind = describe(self.fields[place])
        raise InputError(f"column {self.label(place)} has the unsupported type {kind}; convert it or leave it out")

    def portions(self, places: Sequence[int], sizes: Iterable[int], ahead: int) -> Iterator[Portion]:
        """Each is of about the next of `sizes`, in bytes. `ahead` of them may be in hand at once."""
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
