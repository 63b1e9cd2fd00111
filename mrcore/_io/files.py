"""Input files: finding them, and getting at their bytes."""

from __future__ import annotations

import codecs
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any, BinaryIO

from mrcore._io.codecs import Codec, Zip, codec_of_file
from mrcore._io.hidden import MAP_DATA, MAP_INDEXES, is_hidden, is_hidden_from, is_map_file
from mrcore._io.hive import below, is_level
from mrcore._io.urls import IN_MEMORY, absolute, create, find_urls, is_url, open_to_read, simplified, url_size
from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.base.memory import Buffer
from mrcore.errors import Damaged, InputError, JobError

Path = str | os.PathLike[str]
STANDARD_INPUT = "-"
HEAD_SIZE = 256 << 10
SIGNATURE_SIZE = 512
SEQUENCE_MAGIC = b"SEQ\x06"


def find_files(patterns: Iterable[Path]) -> list[str]:
    """The files that these names, folders and globs stand for, in order. As in Hadoop, `_` and `.` ones are hidden."""
    return [path for pattern in patterns for path in without_indexes(matching(simplified(os.fspath(pattern))))]


def without_indexes(paths: list[str]) -> list[str]:
    """Leaves out each MapFile's index, which only repeats some of the keys in its data."""
    data = [path for path in paths if os.path.basename(path) == MAP_DATA and is_sequence_file(path)]
    indexes = {path.removesuffix(MAP_DATA) + name for path in data for name in MAP_INDEXES}
    return [path for path in paths if path not in indexes]


def names_files(items: Sequence[object]) -> bool:
    """Whether a list is one of file names, perhaps with some mistyped, and not of words."""
    suffixes: dict[bool, set[str]] = {True: set(), False: set()}
    for item in items:
        if not isinstance(item, str) or is_url(item) or "\0" in item:
            return False
        suffix = os.path.splitext(item)[1]
        is_glob = "*" in item and (suffix or "/" in item)
        exists = os.path.exists(item) or bool(is_glob and has_match(item))
        suffixes[exists].add(suffix)
        if "" in suffixes[False] or (len(suffixes[False]) > 1 and not suffixes[True]):
            return False
    return bool(suffixes[True]) and suffixes[False] <= suffixes[True]


def has_match(pattern: str) -> bool:
    import glob

    return any(glob.iglob(pattern, recursive=True))


def matching(pattern: str) -> list[str]:
    return find_urls(pattern) if is_url(pattern) else [path for match in expand(pattern) for path in files_in(match)]


def expand(pattern: str) -> list[str]:
    if pattern == STANDARD_INPUT or os.path.exists(pattern):
        return [pattern]
    import glob

    matches = [path for path in sorted(glob.glob(pattern, recursive=True)) if not is_hidden_from(pattern, path)]
    if not matches:
        raise InputError(f"{pattern}: no such file or folder")
    # `**` matches a folder and its files too.
    return [path for path in matches if "**" not in pattern or not os.path.isdir(path)]


def files_in(path: str) -> list[str]:
    if path == STANDARD_INPUT or not os.path.isdir(path):
        return [path]
    files = []
    for inner in (os.path.join(path, name) for name in sorted(os.listdir(path)) if not is_hidden(name)):
        if os.path.isdir(inner) and is_level(inner):
            files += [below(inner, file) for file in files_in(inner)]
        elif not os.path.isdir(inner) or is_map_file(os.listdir(inner)):
            files += files_in(inner)
        else:
            raise InputError(f"{inner} is a folder inside an input folder; name it as an input, or use {path}/**")
    return files


class InputFile:
    """A file that can be read at any offset, by any worker. It holds no descriptor, so there may be thousands."""

    def __init__(self, name: str, size: int, path: str | None = None) -> None:
        self.name, self.path = name, path or absolute(name)  # A worker may have another working folder.
        self.size = size

    def __getstate__(self) -> dict[str, Any]:
        """Each process has its own memory://, so such a file goes along."""
        return vars(self) | ({"contents": self.head(self.size)} if self.path.startswith(IN_MEMORY) else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "contents" in state:
            with create(state["path"]) as file:
                file.write(state.pop("contents"))
        vars(self).update(state)

    def head(self, size: int = HEAD_SIZE) -> bytes:
        return bytes(memoryview(self.read(0, min(self.size, size))))

    def first_bytes(self) -> bytes:
        return self.head(SIGNATURE_SIZE)

    def read(self, start: int, stop: int) -> Buffer:
        data = Buffer()
        data.resize(stop - start)
        with open_to_read(self.path, buffer_size=1) as file:
            file.seek(start)
            data.resize(file.readinto(memoryview(data)))
        return data

    def reader(self, start: int) -> AbstractContextManager[ByteReader]:
        return self._reader(start)

    @contextmanager
    def _reader(self, start: int) -> Iterator[ByteReader]:
        with open_to_read(self.path) as file:
            yield ByteReader(self.name, file if is_url(self.path) else file.fileno(), start, self.size)


class HeldFile(InputFile):
    """A small file that has been read whole."""

    def __init__(self, name: str, path: str, data: bytes) -> None:
        super().__init__(name, len(data), path)
        self._data = data

    def head(self, size: int = HEAD_SIZE) -> bytes:
        return self._data[:size]

    def read(self, start: int, stop: int) -> Buffer:
        (data := Buffer(stop - start + 1)).extend(self._data[start:stop])
        return data

    def reader(self, start: int) -> AbstractContextManager[ByteReader]:
        return nullcontext(ByteReader(self.name, self.read(start, self.size), start, self.size))


class InputStream:
    """Bytes that come once and in order: from a pipe, or through a decoder."""

    stored: InputFile | None = None  # If it only recodes a file that has a byte for each character, this is that file.

    def __init__(self, name: str, stream: io.BufferedIOBase, encoding: str | None = None) -> None:
        self.name, self.encoding = name, encoding
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        self._first_bytes = stream.read(SIGNATURE_SIZE)
        self._head, self._unread = b"", True
        self._undecoded = self._first_bytes

    def first_bytes(self) -> bytes:
        """Returns them as they were before any recoding."""
        return self._first_bytes

    def head(self, size: int = HEAD_SIZE) -> bytes:
        """Returns at least `size` bytes, unless there are fewer. It cannot grow once `read` has been called."""
        while self._unread and len(self._head) < size and (more := self._read(size - len(self._head))):
            self._head += more
        return self._head

    def read(self, size: int) -> bytes:
        """About `size` bytes, from the start of the head on. Empty only at the end."""
        data, self._unread = self.head() if self._unread else b"", False
        return data or self._read(size)

    def add_to(self, data: Buffer, size: int, threads: int) -> bool:
        """Does as `read`, to the end of a buffer. Returns False at the end of the stream."""
        from mrcore._io.pipes import FEWEST_THREADS, is_pipe, read_side_by_side, widen

        held = len(data)
        if self._unread or self._decoder or self._undecoded:
            data.extend(self.read(size))
            return len(data) > held
        data.resize(held + size)
        if can_splice := is_pipe(self._stream):
            widen(self._stream.fileno())
        if can_splice and threads >= FEWEST_THREADS:
            data.resize(held + read_side_by_side(self._stream, memoryview(data)[held:]))
        else:
            data.resize(held + self._stream.readinto(memoryview(data)[held:]))
        return len(data) > held

    def _read(self, size: int) -> bytes:
        data, self._undecoded = self._undecoded + self._stream.read(size), b""
        if not self._decoder:
            return data
        try:
            text = self._decoder.decode(data, final=not data)
            return text.encode() if text or not data else self._read(size)
        except UnicodeError as error:
            raise InputError(f"{self.name}: the text is not in the encoding given with --encoding: {error}") from None


class Expanded(io.RawIOBase):
    """What a compressed file holds."""

    def __init__(self, name: str, file: BinaryIO, codec: Codec) -> None:
        self._name, self._file, self._codec = name, file, codec
        self._offset = 0
        self._pieces = codec.expand_file(file, self._read_stored)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, out: Any) -> int:
        try:
            self._piece = self._piece or memoryview(next(filter(None, self._pieces), b""))
        except Damaged as damage:
            where = f", before offset {self._offset}" if not isinstance(self._codec, Zip) else ""
            raise InputError(f"{self._name}{where}: {damage}") from None
        size = min(len(out), len(self._piece))
        out[:size], self._piece = self._piece[:size], self._piece[size:]
        return size

    def _read_stored(self, size: int) -> bytes:
        data = self._file.read(size)
        self._offset += len(data)
        return data


Input = InputFile | InputStream


@contextmanager
def open_input(name: str, encoding: str | None = None, folder: str | None = None) -> Iterator[Input]:
    """A file with a codec's suffix is expanded, and text in another encoding than UTF-8 recoded, as it is read.

    A worker gives the `folder` in which the name holds.
    """
    path = name if folder is None or is_url(name) else os.path.join(folder, name)
    codec, recodes = codec_of_file(name), encoding is not None and not is_utf8(encoding)
    if (codec or recodes) and is_sequence_file(path):
        codec, recodes = None, False  # Such files are often named for the codec inside them.
    size = 0 if codec else regular_size(path)
    if size and not recodes:
        yield InputFile(name, size, absolute(path))
        return
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(open_to_read(path))
        name = "standard input" if path == STANDARD_INPUT else name
        if codec:
            stream = io.BufferedReader(Expanded(name, stream, codec))
        opened = InputStream(name, stream, encoding if recodes else None)
        if size and encoding and has_single_bytes(encoding):
            opened.stored = InputFile(name, size, absolute(path))
        yield opened


@cache
def has_single_bytes(encoding: str) -> bool:
    """Tells whether each byte is a character of its own, and ASCII's bytes are just ASCII's characters."""
    decoder = codecs.getincrementaldecoder(encoding)
    with suppress(UnicodeError):
        letters = [decoder("replace").decode(bytes([byte])) for byte in range(256)]
        known = [letter for letter in letters[128:] if letter != "\ufffd"]
        is_plain = all(len(letter) == 1 and not letter.isascii() for letter in known) and len(set(known)) == len(known)
        return is_plain and letters[:128] == list(map(chr, range(128)))
    return False


def is_sequence_file(path: str) -> bool:
    if not regular_size(path):
        return False
    with open_to_read(path, buffer_size=1) as file:
        return file.read(len(SEQUENCE_MAGIC)) == SEQUENCE_MAGIC


def regular_size(path: str) -> int:
    """0 where the size is not known, as for a pipe."""
    if is_url(path):
        return url_size(path)
    status = os.stat(path) if path != STANDARD_INPUT else None
    return status.st_size if status and stat.S_ISREG(status.st_mode) else 0


def is_utf8(encoding: str) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise JobError(f"{encoding!r} is not a text encoding that Python knows") from None
    return encoding.lower().replace("-", "").replace("_", "") in ("utf8", "utf8sig")
