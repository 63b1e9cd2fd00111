"""Printing SequenceFiles and other output as text."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial

from mrcore._formats.base import Table
from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._io.codecs import Write
from mrcore._io.files import Input, InputFile, find_files, open_input
from mrcore._io.writing import write_all
from mrcore._native.base.memory import Buffer
from mrcore._native.hadoop.hadoop_printing import JsonSink, KeyValueSink
from mrcore._native.hadoop.sequence_reading import view_at
from mrcore._native.rows.copier import Copier
from mrcore._native.rows.expressions import Constant, InputColumn
from mrcore._native.rows.sinks import Sink
from mrcore.hadoop._header import has_magic
from mrcore.hadoop._key_values import KeyValueText
from mrcore.hadoop._records import IN_SEQUENCE, locating_faults, with_text_as_bytes
from mrcore.hadoop._sequence_file import SequenceFile
from mrcore.hadoop._sequence_table import SequenceTable

STEP = 1 << 20


def print_files(patterns: Sequence[str], format: SequenceFile, as_json: bool) -> None:
    write = partial(write_all, sys.stdout.buffer, None)
    for path in find_files(patterns):
        with open_input(path) as file:
            if has_magic(file.head()):
                table = format._open(file, [], Conventions())
                (print_as_json if as_json else print_as_text)(table, write)
            elif as_json:
                copy(
                    KeyValueText()._open(file, [], Conventions()),
                    ["key", "value"],
                    JsonSink(key_fields=1, key_is_list=False, value_is_list=False),
                    write,
                )
            else:
                print_lines(file, write)


def print_as_json(table: SequenceTable, write: Write) -> None:
    key, value = table.contents.key, table.contents.value
    copy(table, table.schema.names, JsonSink(len(key.fields), not key.is_scalar, not value.is_scalar), write)


def print_as_text(table: SequenceTable, write: Write) -> None:
    fields = zip(table.schema.names, table.contents.types, strict=True)
    shown = {name: type for name, type in fields if type != "NullWritable"}
    copy(with_text_as_bytes(table), list(shown), KeyValueSink(True, list(shown.values())), write)


def as_java_text(file: Input, has_keys: bool) -> Iterator[Buffer]:
    """Yields a SequenceFile's records as Hadoop Streaming gives them to a mapper."""
    table = SequenceFile()._open(file, [], Conventions())
    fields = list(zip(table.schema.names, table.contents.types, strict=True))[not has_keys :]
    names = [name for name, type in fields if type != "NullWritable"]
    nodes = [InputColumn("", names.index(name)) if name in names else Constant("", b"(null)") for name, _ in fields]
    sink = KeyValueSink(False, [type if name in names else "Text" for name, type in fields], True)
    for split in with_text_as_bytes(table).splits(IN_SEQUENCE):
        with locating_faults(split), split.open(names) as source:
            yield from Copier(source, nodes, sink)


def copy(table: Table, names: Sequence[Name], sink: Sink, write: Write) -> None:
    for split in table.splits(IN_SEQUENCE):
        with locating_faults(split), split.open(names) as source:
            for chunk in Copier(source, [InputColumn("", column) for column in range(len(names))], sink):
                write(chunk)


def print_lines(file: Input, write: Write) -> None:
    """Prints the lines as they are, but ends the last so that it does not run into the next file's first."""
    last = b"\n"
    for piece in pieces_of(file):
        write(piece)
        last = bytes(piece[-1:])
    if last not in b"\r\n":
        write(b"\n")


def pieces_of(file: Input) -> Iterator[bytes | memoryview]:
    if isinstance(file, InputFile):
        with file.reader(0) as reader:
            yield from (view_at(reader, start, STEP) for start in range(0, file.size, STEP))
    else:
        yield from iter(lambda: file.read(STEP), b"")
