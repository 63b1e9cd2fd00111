"""An open SequenceFile, and its splits."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from mrcore._formats.base import Schema, Sizing, Split, Table
from mrcore._formats.columns import Name
from mrcore._io.files import Input
from mrcore._native.hadoop.sequence_reading import ORIGINS_PER_BLOCK, BlockRecords, RecordSource
from mrcore._native.hadoop.writables import RECORD_LIMIT, FieldReader
from mrcore._native.rows.batch import Source
from mrcore._tuples import NamedTuple
from mrcore.errors import Damaged, InputError
from mrcore.hadoop._blocks import Blocks, value_expander
from mrcore.hadoop._header import Header
from mrcore.hadoop._stretches import Boundaries, Stretch, stretches
from mrcore.hadoop._writables import Writable


class Contents(NamedTuple):
    header: Header
    key: Writable
    value: Writable
    schema: Schema
    fields: Mapping[Name, int]  # The numbers count through the key's fields and then the value's.

    @property
    def types(self) -> list[str]:
        return [*self.key.fields.values(), *self.value.fields.values()]

    def field_readers(self, names: Sequence[Name]) -> tuple[FieldReader | None, FieldReader | None]:
        """Returns readers of the key and the value, or None for a side that is not needed.

        One side is always read, so that the count of records is checked.
        """
        key_picks, value_picks, key_fields = [], [], len(self.key.fields)
        for column, name in enumerate(names):
            declared = self.schema.columns[name].type if name in self.schema.columns else None
            if (field := self.fields[name]) < key_fields:
                key_picks.append((field, column, declared))
            else:
                value_picks.append((field - key_fields, column, declared))
        return (
            FieldReader(self.key, key_picks) if key_picks or not value_picks else None,
            FieldReader(self.value, value_picks) if value_picks else None,
        )


class SequenceTable(Table):
    def __init__(self, file: Input, contents: Contents) -> None:
        self.file, self.contents, self.schema = file, contents, contents.schema

    def splits(self, sizing: Sizing) -> Iterator[SequenceSplit]:
        sync = self.contents.header.sync
        fault = f"no sync mark in {RECORD_LIMIT >> 20} MiB, which is the limit for a stream; read it from a file"
        marks = Boundaries(lambda data: data.find(sync), lambda data: data.rfind(sync), len(sync), fault)
        for stretch in stretches(self.file, self.contents.header.size, marks, sizing):
            yield SequenceSplit(stretch, self.contents)


class SequenceSplit(Split):
    """Reads from one sync mark to another. A damaged mark never starts a split, so the split before meets it."""

    def __init__(self, stretch: Stretch, contents: Contents) -> None:
        self.stretch, self.contents, self.schema = stretch, contents, contents.schema
        self.start = stretch.start

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[Source]:
        header, stretch = self.contents.header, self.stretch
        keys, values = self.contents.field_readers(names)
        place: Blocks | RecordSource
        source: Source
        with stretch.file.reader(stretch.start) as reader:
            if header.codec and header.compression == "block":
                place = Blocks(reader, stretch, header.sync, header.codec)
                source = BlockRecords(len(names), keys, values, place)
            else:
                expand = value_expander(header.codec)
                source = place = RecordSource(len(names), keys, values, reader, stretch.stop, header.sync, expand)
            try:
                yield source
            except Damaged as damage:
                raise InputError(f"{stretch.file.name}, offset {place.offset}: {damage}") from None

    def locate(self, origin: int) -> str:
        if self.contents.header.compression != "block":
            return f"{self.stretch.file.name}, offset {origin}"
        offset, before = divmod(origin, ORIGINS_PER_BLOCK)
        later = " or later" if before == ORIGINS_PER_BLOCK - 1 else ""
        return f"{self.stretch.file.name}, offset {offset}, record {before + 1}{later} of the block"
