"""Reading files and pipes as chunks of whole lines."""

import os
import stat
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

from mrcore._engine.budget import KIB, MIB, Budget
from mrcore._io.codecs import PIECE, Codec, codec_of_file
from mrcore._io.failures import naming
from mrcore._io.file_systems import STANDARD_INPUT
from mrcore._io.urls import is_url, open_to_read
from mrcore._io.versions import LocalFile, Version
from mrcore._native.base.memory import Buffer
from mrcore._native.lines.line_records import whole_lines
from mrcore._native.sort.sort_buffer import RECORD_LIMIT
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

CHUNK = 256 * KIB  # With what is made from it, this stays in the second-level cache.
SMALLEST_SPLIT, LARGEST_SPLIT = 2 * MIB, 512 * MIB
UNSIZED = 64 * KIB  # Up to here a file's size is not trusted, since those under /proc and /sys make theirs up.


class LineRange(NamedTuple):
    """Whole lines of one input. With no `stop` it is read to its end, and not by offset."""

    path: str
    start: int = 0
    stop: int | None = None
    may_block: bool = False  # Then only the main thread, which signals can wake, may read it.
    number: int = 0  # This is its input's.
    codec: Codec | None = None
    version: Version | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else self.path

    @property
    def size(self) -> int:
        return UNSIZED // 2 if self.stop is None else self.stop - self.start

    @property
    def expander_size(self) -> int:
        return self.codec.expander_size + 3 * PIECE if self.codec else 0

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with self._stored() as file:
            if self.codec:
                from mrcore._io.files import Expanded

                yield Expanded(self.name, file, self.codec)
            else:
                yield file

    @contextmanager
    def _stored(self) -> Iterator[Any]:
        if is_url(self.path):
            with open_to_read(self.path) as stream:
                yield stream
            return
        is_stdin = self.path == STANDARD_INPUT
        with naming(self.name), open(0 if is_stdin else self.path, "rb", 0, closefd=not is_stdin) as file:
            if self.version is None:
                yield file
                return
            with (local := LocalFile(self.name, self.version, file)).checked():
                yield local

    def pinned(self, status: os.stat_result) -> "LineRange":
        """Each task opens the file anew, and must find the version that it has now."""
        with self._replace(version=Version.of(status))._stored() as file:
            version = file.pin()
        return self._replace(version=version, stop=self.stop and version.size)

    def chunks(self, terminator: bytes, size: int = CHUNK) -> Generator[Buffer, None, None]:
        """Yields chunks that are valid until the next is asked for. One is empty while a long line is being read."""
        chunk, nothing, offset = Buffer(size + 4 * KIB), Buffer(), self.start
        with self.opened() as file:
            while got := self._read(file, chunk, offset, size):
                offset += got
                if end := whole_lines(chunk, len(chunk) - got, ord(terminator)):
                    unfinished = bytes(memoryview(chunk)[end:])
                    chunk.resize(end)
                    yield chunk
                    chunk.clear(4 * size)
                    chunk.extend(unfinished)
                elif len(chunk) > RECORD_LIMIT:
                    raise self.too_long(offset - len(chunk))
                else:
                    yield nothing
        if self.stop is not None and offset < self.stop:
            raise InputError(f"{self.name}: the file shrank while it was being read")
        if chunk:
            chunk.extend(terminator)
            yield chunk

    def _read(self, file: Any, chunk: Buffer, offset: int, size: int) -> int:
        held = len(chunk)
        chunk.resize(held + (size if self.stop is None else min(size, self.stop - offset)))
        room = [memoryview(chunk)[held:]]
        if self.stop is not None:
            got = os.preadv(file.fileno(), room, offset)
        elif is_url(self.path) or self.codec:
            got = file.readinto(room[0])
        else:
            got = os.readv(file.fileno(), room)
        chunk.resize(held + got)
        return got

    def line_start(self, offset: int, terminator: bytes) -> int:
        """Finds where the first line after `offset` starts, or else the range's end."""
        stop = self.start + self.size
        with self.opened() as file:
            for at in range(offset, min(offset + RECORD_LIMIT + CHUNK, stop), CHUNK):
                if (found := os.pread(file.fileno(), CHUNK, at).find(terminator)) >= 0:
                    return min(at + found + 1, stop)
        return stop

    def too_long(self, offset: int) -> InputError:
        return InputError(f"{self.name}: the line at byte {offset} is past the limit of {RECORD_LIMIT >> 20} MiB")


def whole_input(path: str) -> LineRange:
    codec = codec_of_file(path)
    if is_url(path):
        return LineRange(path, may_block=True, codec=codec)
    if path != STANDARD_INPUT:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return LineRange(path, may_block=True, codec=codec)
        if codec:
            return LineRange(path, may_block=True, codec=codec).pinned(status)
        return LineRange(path, 0, status.st_size).pinned(status) if status.st_size > UNSIZED else LineRange(path)
    with LineRange(path).opened() as file:
        status = os.fstat(descriptor := file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size - (start := os.lseek(descriptor, 0, os.SEEK_CUR)) > UNSIZED:
            return LineRange(path, start, os.lseek(descriptor, 0, os.SEEK_END)).pinned(status)
    return LineRange(path, may_block=True)


def split_files(files: list[LineRange], terminator: bytes, budget: Budget) -> Iterator[list[LineRange]]:
    """Yields the files, in order, as tasks that get smaller so that the workers finish together."""
    left = sum(file.size for file in files)
    pending = files[::-1]
    while pending:
        room = min(max(left // (2 * budget.workers - 1), min(SMALLEST_SPLIT, budget.share)), LARGEST_SPLIT)
        task: list[LineRange] = []
        while pending and room > 0:
            piece = pending.pop()
            if (
                piece.stop
                and piece.size > room
                and (cut := piece.line_start(piece.start + room, terminator)) < piece.stop
            ):
                pending.append(piece._replace(start=cut))
                piece = piece._replace(stop=cut)
            task.append(piece)
            room -= piece.size
            left -= piece.size
        yield task
