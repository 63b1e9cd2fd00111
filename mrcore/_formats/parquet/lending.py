"""Lending a row group the memory of an earlier one's batches. Fresh memory is slow to fill."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from mrcore._formats.batches.building import BatchMaker, RowBlock
from mrcore._native.columns.model import Built, Field
from mrcore._tuples import NamedTuple

Made = TypeVar("Made")
MOST_GROWTH = 1.25  # A builder is dropped once its buffers are this much larger than its batch.


def can_be_lent(fields: Sequence[Field]) -> bool:
    """Only of flat columns is it known how much a builder keeps."""
    return not any(field.children or field.dictionary for field in fields)


class Spares(list[Any]):
    """The builders, encoders or buffers that are not in use. They serve all of an output's parts in one process."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def take(self) -> Any:
        """Returns None if there is none. Any thread may call it."""
        try:
            return self.pop()
        except IndexError:
            return None


class Loan(NamedTuple):
    builder: Any
    largest: Sequence[int]  # Each of its columns has had at most this many bytes.
    spares: Spares

    def end(self, sizes: Sequence[int]) -> None:
        """Is told the bytes of each column of the batch, which nothing may read again."""
        largest = list(map(max, sizes, self.largest or sizes))
        if sum(largest) <= MOST_GROWTH * sum(sizes):
            self.builder.clear()
            self.spares.append((self.builder, largest))


class LendingMaker(BatchMaker):
    def lend(self, row_block: RowBlock, spares: Spares, finish: Callable[[Built, Loan], Made]) -> list[Made]:
        """Does as `build`, but the batch is valid until its loan ends."""
        builder, largest = spares.take() or (self.new_builder(), ())
        builder.rows = row_block.rows_before
        builder.add(row_block.records, 0)
        self.recycle(row_block)
        return [finish(builder.built(), Loan(builder, largest, spares))]
