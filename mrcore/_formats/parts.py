"""Writing a job's chunks to part files, or to one stream."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import BinaryIO

from mrcore._native.memory import Buffer


def part_names(partitions: int, suffix: str) -> list[str]:
    return [f"part-r-{number:05}{suffix}" for number in range(partitions)]


def write_parts(chunks: Iterable[tuple[int, Buffer]], folder: str, names: Sequence[str], header: bytes) -> None:
    """Every partition gets its file, even one with no rows."""
    unwritten = set(range(len(names)))
    for number, group in groupby(chunks, itemgetter(0)):
        write_part(os.path.join(folder, names[number]), header, (chunk for _, chunk in group))
        unwritten.remove(number)
    for number in unwritten:
        write_part(os.path.join(folder, names[number]), header, ())


def write_part(path: str, header: bytes, chunks: Iterable[Buffer]) -> None:
    with naming_folder(path):
        file = open(path, "xb", buffering=0)  # noqa: SIM115
    with file:
        write_stream(file, header, chunks, path)


def write_stream(stream: BinaryIO, header: bytes, chunks: Iterable[Buffer], path: str | None = None) -> None:
    write_all(stream, memoryview(header), path)
    for chunk in chunks:
        write_all(stream, memoryview(chunk), path)
    stream.flush()


def write_all(stream: BinaryIO, data: memoryview, path: str | None) -> None:
    with naming_folder(path):
        while data:
            data = data[stream.write(data) :]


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
