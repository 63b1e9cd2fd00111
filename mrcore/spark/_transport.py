"""Sorted runs as messages between tasks, and back as runs in the order of the tasks that sent them."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from mrcore._engine.blocks import checked_block, pack_blocks
from mrcore._engine.budget import KIB, Budget
from mrcore._engine.merging import STEP, narrow
from mrcore._engine.ranges import cut_ranges
from mrcore._engine.store import Store
from mrcore._io.files import Path
from mrcore._native.base.memory import Buffer
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader, Run, size_bound
from mrcore.errors import SpillError

BLOCK_SIZE = 256 * KIB
BLOCK_KIND = 2  # a Shuffle's blocks are 0 and 1
HEADER = struct.Struct("<3Q")  # then a block


class MessageHeader(NamedTuple):
    sender: int
    number: int  # among the sender's blocks for this partition
    left: int  # about how many bytes there are from this block on


class Scratch(NamedTuple):
    """What one task may use. It has one thread, since Spark runs a task on each core."""

    memory: int | str
    tmp: Path | None = None

    def store(self) -> Store:
        folders = [folder for folder in os.environ.get("SPARK_LOCAL_DIRS", "").split(",") if folder]
        return Store(Budget(self.memory, 1), self.tmp or (folders[os.getpid() % len(folders)] if folders else None))


def send(sender: int, runs: list[Run], split_keys: Sequence[bytes], store: Store) -> Iterator[tuple[int, bytes]]:
    """Each partition's records, merged, as (partition, message)."""
    for records in cut_ranges(narrow(runs, store), store.budget, split_keys):  # one worker, so one range each
        for message in messages_of(sender, records.open(), records.size):
            yield records.partition, message


def messages_of(sender: int, records: Merge, size: int) -> Iterator[bytes]:
    for number, block in enumerate(pack_blocks(records, BLOCK_SIZE, 0, BLOCK_KIND)):
        yield HEADER.pack(sender, number, max(size, len(block))) + block
        size -= len(block)


def header_of(message: bytes) -> MessageHeader:
    return MessageHeader(*HEADER.unpack_from(message))


def receive(messages: Iterable[bytes], store: Store) -> list[Run]:
    """Runs for one merge. Spark promises no order of arrival, so each unbroken series of blocks makes its own run."""

    def series_of(arrival: tuple[int, bytes]) -> tuple[int, int]:
        header = header_of(arrival[1])
        return header.sender, header.number - arrival[0]

    kept = [keep((message for _, message in series), store) for _, series in groupby(enumerate(messages), series_of)]
    kept.sort(key=lambda series: series[0])
    due: dict[int, int] = {}
    for first, blocks, _ in kept:
        if first.number != due.get(first.sender, 0):
            raise SpillError(f"a sorted block from Spark's task {first.sender} is missing, or came twice")
        due[first.sender] = first.number + blocks
    return narrow([run for _, _, run in kept], store)


def keep(series: Iterator[bytes], store: Store) -> tuple[MessageHeader, int, Run]:
    """The first header, the number of blocks, and their records."""
    first, blocks = next(series), 0

    def chunks() -> Iterator[Buffer]:
        nonlocal blocks
        for message in chain([first], series):
            blocks += 1
            chunk, _ = checked_block(memoryview(message)[HEADER.size :], BLOCK_KIND)
            yield chunk

    header, records = header_of(first), Merge([ChunkReader(chunks())])
    bound = size_bound(header.left)
    writer = store.writer(0, bound)
    while records.write_to(writer, STEP):
        pass
    return header, blocks, store.finish(writer, bound)
