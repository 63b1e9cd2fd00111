"""Writing a stage's chunks as the files of a folder."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from itertools import chain, groupby
from operator import itemgetter

from mrcore._engine.budget import MIB, Budget
from mrcore._formats.outputs import OutputFormat, Part
from mrcore._io.codecs import Write, in_order
from mrcore._io.hive import part_path
from mrcore._io.urls import make_folders
from mrcore._io.writing import FileSeries, new_file, write_chunks
from mrcore._native.base.memory import Buffer
from mrcore._tuples import NamedTuple

SMALL_PART = 2 * MIB  # A format would encode so few rows on one thread, so several such parts are written at once.

Chunks = Iterable[tuple[Part, Buffer]]


class Folder(NamedTuple):
    """Says how an output folder is laid out."""

    path: str
    parts: int
    partition_by: Sequence[str] = ()
    max_file_size: int | None = None


class FileNames:
    """Names a folder's files, which must be asked for in order. Parts that roll over are numbered on."""

    def __init__(self, folder: Folder, suffix: str) -> None:
        self._folder, self._suffix, self._counts = folder, suffix, Counter[object]()
        self.names: list[str] = []

    def next(self, part: Part) -> str:
        """Returns the name of a new file for this part, within the folder."""
        number = self._counts[part.values] if self._folder.max_file_size else part.number
        self._counts[part.values] += 1
        name = f"part-r-{number:05}{self._suffix}"
        self.names.append(part_path(self._folder.partition_by, part.values, name) if part.values else name)
        return self.names[-1]


def write_folder(chunks: Chunks, format: OutputFormat, folder: Folder, budget: Budget) -> list[str]:
    """Returns the files' names within the folder."""
    names = FileNames(folder, format.suffix)

    def path_for(part: Part) -> str:
        path = os.path.join(folder.path, names.next(part))
        if part.values:
            make_folders(os.path.dirname(path))
        return path

    numbers = () if folder.partition_by else range(folder.parts)
    write_files(chunks, numbers, format, path_for, folder.max_file_size, budget)
    return names.names


def write_files(
    chunks: Chunks,
    numbers: Sequence[int],
    format: OutputFormat,
    path_for: Callable[[Part], str],
    limit: int | None,
    budget: Budget,
) -> None:
    """Writes each part's chunks to one file, or to several of at most `limit` bytes.

    The parts with these `numbers` get a file even if they have no chunks.
    """
    threads, small = format.threads(budget), min(SMALL_PART, limit // 8) if limit else SMALL_PART

    def create(part: Part) -> AbstractContextManager[Write]:
        return new_file(path_for(part), budget.workers)

    with (
        in_order(lambda _: None, 1 if len(numbers) == 1 else threads) as submit,
        format.overlapping(threads) as (large, close),
    ):
        head = Buffer()
        for part, own in with_empty_parts(chunks, numbers):
            if (following := take_head(own, head, small)) is None:
                submit(partial(write_chunks, [head] if head else [], new_file(path_for(part)), format.part))
                head = Buffer()
                continue
            own = chain([head, following] if head else [following], own)
            if limit is None:
                with ExitStack() as file:
                    write_chunks(
                        own, nullcontext(file.enter_context(create(part))), partial(large.part, threads=threads)
                    )
                    close(file.pop_all())
                continue
            with FileSeries(partial(create, part), limit) as files, format.rolling(files, threads) as take:
                for chunk in own:
                    take(chunk)


def take_head(chunks: Iterator[Buffer], head: Buffer, size: int) -> Buffer | None:
    """Fills `head` anew with the chunks that fit in `size` bytes. Returns the first that does not, if there is one."""
    head.resize(0)
    for chunk in chunks:
        if len(head) + len(chunk) > size:
            return chunk
        head.extend(memoryview(chunk))
    return None


def with_empty_parts(chunks: Chunks, numbers: Iterable[int]) -> Iterator[tuple[Part, Iterator[Buffer]]]:
    numbers = iter(numbers)
    for part, own in groupby(chunks, itemgetter(0)):
        for number in numbers:
            if number == part.number:
                break
            yield Part(number), iter(())
        yield part, map(itemgetter(1), own)
    yield from ((Part(number), iter(())) for number in numbers)
