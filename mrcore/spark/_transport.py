"""Sorted runs as messages between tasks, and back as runs in the order of the tasks that sent them."""

import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from mrcore._engine.blocks import checked_block, pack_blocks
from mrcore._engine.budget import KIB, Budget
from mrcore._engine.external_sort import ExternalSort, SortedRuns
from mrcore._io.files import Path
from mrcore._native.base.memory import Buffer
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader, Run
from mrcore._tuples import NamedTuple
from mrcore.errors import SpillError

BLOCK_SIZE = 256 * KIB
BLOCK_KIND = 2  # A Shuffle's blocks are 0 and 1.
HEADER = struct.Struct("<3Q")  # A block follows it.


class MessageHeader(NamedTuple):
    sender: int
    number: int  # It counts the sender's blocks for this partition.
    left: int  # About this many bytes come from this block on.


class Scratch(NamedTuple):
    """What one task may use. It has one thread, since Spark runs a task on each core."""

    memory: int | str
    tmp: Path | None = None
    compress_spills: bool = False

    def sort(self) -> ExternalSort:
        folders = [folder for folder in os.environ.get("SPARK_LOCAL_DIRS", "").split(",") if folder]
        tmp = self.tmp or (folders[os.getpid() % len(folders)] if folders else None)
        return ExternalSort(Budget(self.memory, 1), tmp, self.compress_spills)


def send(sender: int, runs: SortedRuns) -> Iterator[tuple[int, bytes]]:
    """Yields each partition's records, merged, as (partition, message)."""
    for records in runs.ranges():  # There is one worker, so each partition is one range.
        left = records.size
        for number, block in enumerate(pack_blocks(records.open(), BLOCK_SIZE, 0, BLOCK_KIND)):
            yield records.partition, HEADER.pack(sender, number, max(left, len(block))) + block
            left -= len(block)


def header_of(message: bytes) -> MessageHeader:
    return MessageHeader(*HEADER.unpack_from(message))


def receive(
    messages: Iterable[bytes], sort: ExternalSort, split_keys: Sequence[bytes] = (), first_senders: Sequence[int] = (0,)
) -> SortedRuns:
    """Spark promises no order of arrival, so each unbroken series of blocks makes its own run.

    Each of `first_senders` starts another side.
    """

    def series_of(arrival: tuple[int, bytes]) -> tuple[int, int]:
        header = header_of(arrival[1])
        return header.sender, header.number - arrival[0]

    kept = [keep((message for _, message in series), sort) for _, series in groupby(enumerate(messages), series_of)]
    kept.sort(key=lambda series: series[0])
    due: dict[int, int] = {}
    for first, blocks, _ in kept:
        if first.number != due.get(first.sender, 0):
            raise SpillError(f"a sorted block from Spark's task {first.sender} is missing, or came twice")
        due[first.sender] = first.number + blocks
    sides = []
    for start in reversed(first_senders):
        sort.add(run for first, _, run in kept if first.sender >= start)
        kept[:] = [series for series in kept if series[0].sender < start]
        sides.append(sort.finish(split_keys, len(first_senders)))
    return sides[0] if len(sides) == 1 else SortedRuns.side_by_side(sides[::-1], split_keys)


def keep(series: Iterator[bytes], sort: ExternalSort) -> tuple[MessageHeader, int, Run]:
    """Returns the first header, the number of blocks, and their records."""
    first, blocks = next(series), 0

    def chunks() -> Iterator[Buffer]:
        nonlocal blocks
        for message in chain([first], series):
            blocks += 1
            chunk, _ = checked_block(memoryview(message)[HEADER.size :], BLOCK_KIND)
            yield chunk

    run = sort.copy(Merge([ChunkReader(chunks())]), header_of(first).left)
    return header_of(first), blocks, run
