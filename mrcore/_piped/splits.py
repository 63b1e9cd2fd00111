"""The stretches of input that map tasks read."""

import os
import re
import stat
from collections.abc import Generator, Iterable

from mrcore._engine.budget import KIB
from mrcore._io.codecs import codec_of_file
from mrcore._io.files import STANDARD_INPUT, InputFile, InputStream, open_input, stored_file, with_version
from mrcore._io.urls import is_url
from mrcore._io.versions import FoundPath, Version
from mrcore._io.writing import new_file
from mrcore._tuples import NamedTuple

READ_SIZE = 256 * KIB
SEARCH_SIZE = 16 * KIB


class LineSplit(NamedTuple):
    path: str
    start: int
    stop: int

    def __str__(self) -> str:
        return f"{self.path} from byte {self.start}" if self.start else self.path

    def pieces(self) -> Generator[bytes, None, None]:
        """Yields the split's bytes in pieces. A compressed file is one split, and is expanded."""
        if not self.stop and not is_splittable(self.path):
            return  # An empty file is no compressed stream, yet Hadoop reads it as an empty one.
        with open_input(self.path) as source:
            if isinstance(source, InputStream):
                yield from iter(lambda: source.read(READ_SIZE), b"")
                return
            with source.stream() as file:
                file.seek(self.start)
                while (left := self.stop - file.tell()) and (piece := file.read(min(left, READ_SIZE))):
                    yield piece


def pinned_file(path: str) -> tuple[FoundPath, InputFile]:
    """Settles which version of a file the tasks will read. Returns the path, which carries it, and the file."""
    found = with_version(path)
    return found, stored_file(found) or InputFile(found, Version(0))


def is_splittable(path: str) -> bool:
    return codec_of_file(path) is None


def line_after(file: InputFile, offset: int, line_end: bytes) -> int:
    """Finds the start of the first line after `offset`, or the file's end. `line_end` matches one or two bytes."""
    for start in range(offset, file.size, SEARCH_SIZE):
        found = re.search(line_end, memoryview(file.read(start, start + SEARCH_SIZE + 1)))
        if found and found.start() < SEARCH_SIZE:
            return min(start + found.end(), file.size)
    return file.size


def as_files(paths: Iterable[str], folder: str) -> list[str]:
    """Returns the paths with each pipe replaced by a copy in `folder`, so that tasks read only files.

    The copies are made on the caller's thread, where a signal can end the wait for a pipe.
    """
    files = list(paths)
    for number, path in enumerate(files):
        if path == STANDARD_INPUT or not (is_url(path) or stat.S_ISREG(os.stat(path).st_mode)):
            files[number] = os.path.join(folder, f"input-{number}")
            with open_input(path) as source, new_file(files[number]) as write:
                assert isinstance(source, InputStream)
                while piece := source.read(READ_SIZE):
                    write(piece)
    return files
