"""Encoding flat columns: a whole chunk at once, or each batch as it is built, while that is still in the cache."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any

from mrcore._formats.batches.building import spare
from mrcore._formats.parquet import pyarrow
from mrcore._formats.parquet.chunks import EncodedChunk
from mrcore._formats.parquet.flat_leaves import FlatLeaf
from mrcore._native.columns.model import Array
from mrcore._native.parquet.flat_chunks import FlatChunk
from mrcore._native.parquet.layout import CODECS
from mrcore._native.parquet.page_encoding import EncodedPage, PageCompressor, PageCutter
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Stopped

FEWEST_INDEXED = 32  # Fewer values would not repay a dictionary page.
ANY_NUMBER = 1 << 62


class Relay(NamedTuple):
    """Blocks are encoded side by side. Each takes a row group's state from the one before, a column at a time."""

    inbox: SimpleQueue[Any]
    outbox: SimpleQueue[Any]

    @classmethod
    def first(cls, state: object) -> Relay:
        (relay := cls(SimpleQueue(), SimpleQueue())).inbox.put(state)
        return relay

    def following(self) -> Relay:
        return Relay(self.outbox, SimpleQueue())

    def take(self) -> Any:
        if (state := self.inbox.get()) is None:
            raise Stopped
        return state

    def close(self) -> None:
        """Stops the next block if that still waits for something, since this one has then failed."""
        self.outbox.put(None)


class Pager:
    """Serves all the threads that write an output's parts. It uses its buffers again, as fresh memory is slow."""

    def __init__(self, compression: str) -> None:
        self.compression, self._name = compression, "lz4_raw" if compression == "lz4" else compression
        [self._codec] = (number for number, known in CODECS.items() if known == self._name)
        self._compressors: list[PageCompressor] = []
        self._cutters = defaultdict[int | None, list[PageCutter]](list)  # Each column's have buffers that suit it.

    def __reduce__(self) -> tuple[Any, ...]:
        return Pager, (self.compression,)

    @contextmanager
    def compressor(self) -> Iterator[PageCompressor]:
        yield (compressor := spare(self._compressors, self._new_compressor))
        self._compressors.append(compressor)

    def _new_compressor(self) -> PageCompressor:
        codec, pool = pyarrow().Codec(self._name), pyarrow().system_memory_pool()
        return PageCompressor(partial(codec.compress, memory_pool=pool))

    def begin(self, place: int, leaf: FlatLeaf, repeats: bool) -> PageCutter:
        """Starts on a chunk that will come in several batches. It has a dictionary if it `repeats` its values."""
        (cutter := spare(self._cutters[place], PageCutter)).begin(leaf, ANY_NUMBER if repeats else 0)
        return cutter

    def end(self, place: int, cutter: PageCutter) -> None:
        self._cutters[place].append(cutter)

    def chunk_of(self, leaf: FlatLeaf, pages: list[EncodedPage]) -> EncodedChunk:
        return EncodedChunk._make(FlatChunk(leaf, pages, self._codec).parts())

    def encode(self, leaf: FlatLeaf, arrays: Sequence[Array], repeats: bool, to: PageCompressor) -> EncodedChunk:
        values = sum(array.length - array.nulls for array in arrays)
        is_indexed = repeats and (values >= FEWEST_INDEXED or len(arrays) > 1)
        (cutter := spare(self._cutters[None], PageCutter)).begin(leaf, max(values, 1) if is_indexed else 0)
        pages = cutter.cut(arrays, True, to)
        self._cutters[None].append(cutter)
        to.store()
        return self.chunk_of(leaf, pages)
