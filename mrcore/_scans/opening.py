"""Opening a job's files, and the tasks that are made of them."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import groupby
from operator import itemgetter
from typing import Any

from mrcore._formats.base import Format, Mismatch, Precedent, Sizing, Split, Table, likeness_of, open_table
from mrcore._formats.columns import RECORD, Name, Titles, is_position
from mrcore._formats.conventions import Conventions
from mrcore._io.codecs import codec_of_file
from mrcore._io.files import HEAD_SIZE, HeldFile, Input, InputFile, is_utf8, open_input
from mrcore._io.hive import levels_of
from mrcore._io.urls import is_url
from mrcore._io.versions import FoundPath
from mrcore._native.base.byte_reader import read_whole
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

OWN_CHUNK = 1 << 20  # A worker that expands a file scans it in pieces that are still in the cache.


class MapTask(NamedTuple):
    number: int  # This is the number of its input.
    split: Split
    names: Sequence[Name] | None = None  # These are the columns for `map`, if they are not the first file's.
    part: int = 0  # If its rows are not sorted, they go to this part of the output.


class Opened(NamedTuple):
    table: Table
    own_names: Sequence[Name] | None  # They are for `map`, if the file lacks the first one's columns.
    file: Input
    mismatch: Mismatch | None = None  # This is the error if no other file has the columns that it lacks.

    def tasks(self, number: int, sizing: Sizing, part: int) -> Iterator[MapTask]:
        """The file starts in this `part`. If it can be cut, each of the sizing's cuts starts the next."""
        cuts = sizing.cuts if isinstance(getattr(self.table, "file", None), InputFile) else ()
        for split in self.table.splits(sizing):
            yield MapTask(number, split, self.own_names, part + bisect_right(cuts, split.start))


class Opener(NamedTuple):
    """How a job's files become tables. A task may take it along, to open them where it runs."""

    formats: Sequence[Format]
    wanted: Sequence[Name]
    conventions: Conventions
    may_lack: bool  # A file may lack columns that others have.
    takes_any_format: bool = False  # Each file may have the columns that its own format declares.
    precedent: Precedent | None = None

    @contextmanager
    def open(self, path: str, folder: str | None = None) -> Iterator[Opened | None]:
        with open_input(path, self.conventions.encoding, folder) as file:
            yield self.table_of(file, path)

    def table_of(self, file: Input, path: str) -> Opened | None:
        try:
            table = self._open(self.formats, file, path, self.wanted)
            return Opened(table, None, file) if table else None
        except Mismatch as mismatch:
            if self.takes_any_format:
                table = self._open(self.formats, file, path, ())
                return Opened(table, table.schema.names, file) if table else None
            if not (self.may_lack and (table := self._open_lacking(file, path))):
                raise
            return Opened(table, None, file, mismatch.with_traceback(None))

    def _open_lacking(self, file: Input, path: str) -> Table | None:
        """Opens a file for those of the columns that it has. The others are None."""
        from mrcore._formats.partitioned import WithConstants, without

        [format] = self.formats
        named = [name for name in [*self.wanted, *format.types] if name not in format.columns and not is_position(name)]
        try:
            table = self._open([without(format, named)], file, path, ())
        except InputError:
            return None
        if table is None:
            return None
        titles = Titles([name if isinstance(name, str) else "" for name in table.schema.names], file.name)
        absent = [name for name in named if name != RECORD and titles.find(name, format.types.get(name)) is None]
        if not absent or any(column.required for name in absent if (column := format.types.get(name))):
            return None
        table = self._open([without(format, absent)], file, path, [name for name in self.wanted if name not in absent])
        return WithConstants(table, format, dict.fromkeys(absent), absent) if table else None

    def _open(self, formats: Sequence[Format], file: Input, path: str, wanted: Sequence[Name]) -> Table | None:
        if levels := levels_of(path):
            from mrcore._formats.partitioned import open_partitioned

            return open_partitioned(formats, file, wanted, self.conventions, self.precedent, levels)
        return open_table(formats, file, wanted, self.conventions, self.precedent)


class WholeFiles(NamedTuple):
    """Consecutive files that one worker opens and reads, since they are small or cannot be split."""

    number: int  # This is the first one's.
    paths: Sequence[str]
    sizes: Sequence[int]
    opener: Opener
    folder: str  # Relative paths start here.
    joins: bool = False  # Files that are alike are read as one, which is a guess.
    part: int = 0

    def tasks(self, chunk: int, unlike: list[int]) -> Generator[MapTask, None, None]:
        """Notes in `unlike` the first file that it opens, and each with other columns than the one before."""
        sizing, opener, schema = Sizing(1, 0, min(chunk, OWN_CHUNK)), self.opener, None
        likeness: object = None
        for pile, files in groupby(self._files(sizing.chunk), itemgetter(0)):
            if pile is not None:
                assert opener.precedent
                _, numbers, paths, contents = zip(*files, strict=True)
                yield MapTask(numbers[0], opener.precedent.joined(paths, contents))
                continue
            for _, number, path, data in files:
                held = HeldFile(path, data) if data else None
                with nullcontext(opener.table_of(held, path)) if held else opener.open(path, self.folder) as opened:
                    if opened and opened.table.schema is not schema:
                        if opened.table.has_types or likeness != (likeness := likeness_of(opened.table)):
                            unlike.append(number)
                        schema = opened.table.schema
                    yield from opened.tasks(number, sizing, self.part) if opened else ()

    def _files(self, chunk: int) -> Iterator[tuple[int | None, int, str, Any]]:
        """Yields the number of the pile that a file may join, its own number, its path, and perhaps its bytes."""
        is_plain, precedent, piled = is_utf8(self.opener.conventions.encoding or "utf-8"), self.opener.precedent, 0
        for number, (path, size) in enumerate(zip(self.paths, self.sizes, strict=True), self.number):
            is_held = is_plain and size <= HEAD_SIZE and not (is_url(path) or codec_of_file(path))
            version = path.version if is_held and isinstance(path, FoundPath) else None
            data = read_whole(os.path.join(self.folder, path), version) if version else None
            joins = self.joins and data and precedent and not levels_of(path) and precedent.may_join(data)
            piled += size
            yield piled // chunk if joins else None, number, path, data
