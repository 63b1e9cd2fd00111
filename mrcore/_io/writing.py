"""Writing a job's chunks to part files, or to one stream."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, BinaryIO

from mrcore._formats.outputs import OutputFormat
from mrcore._io.urls import create
from mrcore._native.base.memory import Buffer


def part_names(partitions: int, format: OutputFormat) -> list[str]:
    return [f"part-r-{number:05}{format.suffix}" for number in range(partitions)]


def write_parts(chunks: Iterable[tuple[int, Buffer]], paths: Sequence[str], format: OutputFormat, threads: int) -> None:
    """Every partition gets its file, even one with no rows."""
    unwritten = set(range(len(paths)))
    for number, group in groupby(chunks, itemgetter(0)):
        write_part((chunk for _, chunk in group), paths[number], format, threads)
        unwritten.remove(number)
    for number in unwritten:
        write_part((), paths[number], format, threads)


def write_part(chunks: Iterable[Buffer], path: str, format: OutputFormat, threads: int) -> None:
    with naming_folder(path):
        file = create(path)
    try:
        write_stream(chunks, file, format, threads, path)
    finally:
        with naming_folder(path):  # a network file system may report a full disk only now
            file.close()


def write_stream(
    chunks: Iterable[Buffer], stream: BinaryIO, format: OutputFormat, threads: int, path: str | None = None
) -> None:
    with format.part(partial(write_all, stream, path), threads) as write:
        for chunk in chunks:
            write(chunk)
    stream.flush()


def write_all(stream: BinaryIO, path: str | None, data: Any) -> None:
    with naming_folder(path):
        written, size = 0, len(data)
        while written < size:
            written += stream.write(memoryview(data)[written:])


@contextmanager
def naming_folder(path: str | None) -> Iterator[None]:
    """The staging folder means nothing to the user, so an error names the one around it."""
    try:
        yield
    except OSError as error:
        if path is None:
            raise
        folder = os.path.dirname(os.path.dirname(path))
        raise OSError(error.errno, f"cannot write output in {folder}: {error.strerror}") from None
