"""Reading and writing a SequenceFile from Python, a record at a time."""

from __future__ import annotations

import os
from collections import namedtuple
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from operator import itemgetter
from typing import Any, BinaryIO, Self

from mrcore._closing import Closing
from mrcore._formats.base import Sizing, Split
from mrcore._formats.columns import Column
from mrcore._formats.conventions import Conventions
from mrcore._io.files import Path, open_input
from mrcore._io.writing import writing_to
from mrcore._native.base.memory import Buffer
from mrcore._native.hadoop.sequence_writing import RecordSink
from mrcore._native.rows.expressions import InputColumn
from mrcore._native.rows.py_rows import SourceRecords
from mrcore.errors import BadRecord, InputError, OutputError, abridged
from mrcore.hadoop._outputs import SequenceFileOutput
from mrcore.hadoop._sequence_file import SequenceFile
from mrcore.hadoop._sequence_table import SequenceTable
from mrcore.hadoop._writables import Writable

IN_SEQUENCE = Sizing(workers=1, smallest=1 << 20, chunk=1 << 20, exact=True)
CHUNK_SIZE = 64 << 10


class Reader(Closing, Iterator[tuple[Any, Any]]):
    """A SequenceFile's records as (key, value): `for key, value in Reader("visits.seq"): ...`.

    A standard Writable comes as a str, bytes, int, float, bool or None, a class among `writables` as a named tuple, and
    any other as its raw bytes. With `text=bytes` a Text need not be UTF-8. A damaged file raises InputError.

    The header is in `key_class`, `value_class`, `compression` ("none", "record" or "block"), `codec` and `metadata`.
    """

    def __init__(
        self, path: Path, *, writables: Writable | Iterable[Writable] = (), text: type[str] | type[bytes] = str
    ) -> None:
        with ExitStack() as stack:
            file = stack.enter_context(open_input(os.fspath(path)))
            table = SequenceFile(writables=writables)._open(file, [], Conventions())
            self._stack = stack.pop_all()
        header = table.contents.header
        self.key_class, self.value_class, self.compression = header.key_class, header.value_class, header.compression
        self.codec, self.metadata = header.codec.name if header.codec else None, dict(header.metadata)
        self._records = read_records(with_text_as_bytes(table) if text is bytes else table, self._stack)

    def __next__(self) -> tuple[Any, Any]:
        return next(self._records)

    def close(self) -> None:
        self._records.close()
        self._stack.close()


def with_text_as_bytes(table: SequenceTable) -> SequenceTable:
    names = zip(table.schema.names, table.contents.types, strict=True)
    schema = table.schema._replace(columns={name: Column(bytes) for name, type in names if type == "Text"})
    return SequenceTable(table.file, table.contents._replace(schema=schema))


def read_records(table: SequenceTable, stack: ExitStack) -> Generator[tuple[Any, Any], None, None]:
    key, value, names = table.contents.key, table.contents.value, table.schema.names
    key_of, value_of = side_getter(key, 0), side_getter(value, len(key.fields))
    with stack:
        for split in table.splits(IN_SEQUENCE):
            with locating_faults(split), split.open(names) as source:
                rows = SourceRecords(source, [InputColumn("", column) for column in range(len(names))], tuple, False)
                yield from rows if key.is_scalar and value.is_scalar else ((key_of(row), value_of(row)) for row in rows)


def side_getter(writable: Writable, start: int) -> Callable[[tuple[Any, ...]], Any]:
    if writable.is_scalar:
        return itemgetter(start)
    kind: Any = namedtuple("Fields", list(writable.fields), rename=True)  # type: ignore[misc]
    stop = start + len(writable.fields)
    return lambda row: kind._make(row[start:stop])


@contextmanager
def locating_faults(split: Split) -> Iterator[None]:
    try:
        yield
    except BadRecord as fault:
        raise InputError(f"{split.locate(fault.origin)}: {fault.cause}") from None


class Writer:
    """Writes a SequenceFile: `with Writer("counts.seq", "Text", "LongWritable") as out: out.write("a", 1)`.

    `file` is a binary file, or a path, which is made or replaced only once the writer is closed without an error. The
    other options are those of `SequenceFileOutput`.
    """

    def __init__(
        self,
        file: Path | BinaryIO,
        key: str | Writable = "Text",
        value: str | Writable = "Text",
        *,
        compression: str = "block",
        codec: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        format = SequenceFileOutput(key, value, compression=compression, codec=codec, metadata=metadata)
        self._key, self._value = format._key, format._value
        self._sink = RecordSink(list(self._key.fields.items()), list(self._value.fields.items()), False)
        self._chunk: Buffer | None = Buffer()
        with ExitStack() as stack:
            write = stack.enter_context(writing_to(file))
            self._take = stack.enter_context(format.part(write))
            self._stack = stack.pop_all()

    def write(self, key: Any, value: Any) -> None:
        """Writes one record.

        A `Writable` takes a sequence or a dict of its fields. What does not fit raises OutputError.
        """
        if self._chunk is None:
            raise ValueError("the writer is closed")
        self._sink.write_values(self._chunk, fields_of(self._key, key) + fields_of(self._value, value))
        if len(self._chunk) >= CHUNK_SIZE:
            self._take(self._chunk)
            self._chunk.resize(0)

    def close(self) -> None:
        chunk, self._chunk = self._chunk, None
        with self._stack:
            if chunk:
                self._take(chunk)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        if exception[0] is None:
            self.close()
        else:
            self._chunk = None
            self._stack.__exit__(*exception)


def fields_of(writable: Writable, given: Any) -> tuple[Any, ...]:
    if writable.is_scalar:
        return (given,)
    if isinstance(given, tuple | list) and len(given) == len(writable.fields):
        return tuple(given)
    if isinstance(given, Mapping) and given.keys() >= writable.fields.keys():
        return tuple(given[name] for name in writable.fields)
    raise OutputError(f"{abridged(given)} does not have the fields of {writable.name}: {', '.join(writable.fields)}")
