"""JSON Lines as a job's input. A line feed cannot be inside a JSON string, so a file may be cut at any of them."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

from mrcore._formats.base import Format, Head, Mismatch, Observation, Schema, Sizing, Split, Table
from mrcore._formats.chunks import Chunk, chunks_of, head_chunk
from mrcore._formats.columns import RECORD, Column, Columns, Name, describe_missing, spellings, typed
from mrcore._formats.conventions import Conventions
from mrcore._formats.data_types import DataType
from mrcore._formats.delimited.formats import checked_marks
from mrcore._formats.inference import UNSEEN
from mrcore._io.files import HEAD_SIZE, Input, InputFile, InputStream
from mrcore._io.signatures import refuse_binary
from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.base.memory import Buffer
from mrcore._native.columns.model import Field
from mrcore._native.json.line_scanner import LINE_LIMIT, LineScanner
from mrcore._native.rows.batch import Source
from mrcore._tuples import NamedTuple
from mrcore.errors import abridged

BLANKS = b" \t\r\n"
HEAD_LINES = 4  # The head grows until it has this many.
ANY_VALUE = DataType(Field("n"), found=UNSEEN)
COUNTING_STEP = 4 << 20
ARRAY, PRETTY = "one JSON array", "pretty-printed JSON"
CONVERTERS = {ARRAY: "jq -c '.[]'", PRETTY: "jq -c ."}


class JsonLines(Format):
    """Text with a JSON object on each line, also known as NDJSON.

    `columns` maps the fields that a job takes to types or `Column`s, or is a list of their names. A dot in a name goes
    into an object, unless there is a key with that very dot. `types` gives some fields a type without picking them.
    With no `columns`, a job takes the top-level keys of all the lines. Its expressions may name any field in either
    case.

    A value with no declared type is what `json.loads` gives, and a field that a line lacks is None. One that no line
    of any input has is an error, unless its Column has a default. A number in a Decimal column is exact.

    A line may have 64 MiB and be nested 256 levels deep. Blank lines are passed over and counted.
    """

    def __init__(self, *, columns: Columns | None = None, types: Any = None) -> None:
        super().__init__(columns, types)

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> JsonTable | None:
        refuse_binary(file)
        checked_marks(conventions.comment)
        head = JsonHead(file, conventions.comment)
        if head.is_whole and not head.lines and not self.columns:
            return None
        names = list(self.columns) or head.keys
        declared = self.columns | {name: self.types[name] for name in self.types if not self.columns.get(name)}
        fields = {name: field_of(name, head) for name in [*names, *self.types, *wanted] if name != RECORD}
        by_field = {fields[name]: column for name, column in declared.items() if column and name in fields}
        given = dict(conventions.types)
        columns = {
            name: given.get(field) or declared.get(name) or by_field.get(field, self._usual_type)
            for name, field in fields.items()
        }
        paths = {name: spellings(field, columns[name]) for name, field in fields.items()}
        named = [name for name in dict.fromkeys([*self.columns, *self.types, *wanted]) if name in paths]
        lacking = {fields[name]: name for name in named if not has_default(columns[name]) and head.lacks(paths[name])}
        sought = [Sought(field, paths[name], head.describe_absent(field)) for field, name in lacking.items()]
        present = [field for field in fields.values() if field not in lacking]
        schema = Schema(names, typed(columns), conventions, may_lack_columns=True, has_typed_text=True)
        schema = schema._replace(readable={*paths, RECORD})
        layout = JsonLayout(schema, paths | {RECORD: []}, head.start, present, sought)
        return JsonTable(file, layout, head.is_whole)


def has_default(column: Column | None) -> bool:
    return column is not None and column.default is not None


def field_of(name: Name, head: JsonHead) -> str:
    """A position counts among all the fields."""
    if isinstance(name, str):
        return name
    if not 0 <= name < len(keys := head.keys):
        raise Mismatch(f"{head.name}: {describe_missing(name, None, keys)}")
    return str(keys[name])


class JsonHead:
    """The whole lines at the start of a file. Raises Mismatch if they are those of one JSON document."""

    def __init__(self, file: Input, comment: str | None) -> None:
        self.name, size = file.name, HEAD_SIZE
        self.start = len(codecs.BOM_UTF8) * file.head().startswith(codecs.BOM_UTF8)
        while True:
            data = file.head(size + 1)[self.start : size + 1]
            self.is_whole = self.start + len(data) <= size
            if size == HEAD_SIZE and (kind := document_kind(data, self.is_whole)):
                remedy = f"put one object on each line, as `{CONVERTERS[kind]}` does"
                raise Mismatch(f"{file.name} is {kind}, and not JSON Lines; {remedy}")
            lines = data.split(b"\n")[: None if self.is_whole else -1]
            self.lines = [line for line in lines if line.strip(BLANKS) and chr(line[0]) != comment]
            if self.is_whole or len(self.lines) >= HEAD_LINES or size >= LINE_LIMIT:
                break
            size *= 4
        self._records: list[dict[str, Any]] = []
        self._unparsed = iter(self.lines)

    def records(self) -> Iterator[dict[str, Any]]:
        """Parses no more lines than are asked for. Bad ones are left for the scanner to report."""
        yield from self._records
        for line in self._unparsed:
            record = None
            with suppress(ValueError, RecursionError):
                record = json.loads(line.decode())
            if isinstance(record, dict):
                self._records.append(record)
                yield record

    @cached_property
    def keys(self) -> list[Name]:
        (data := Buffer()).extend(b"\n".join([*self.lines, b""]))
        scanner = LineScanner(ByteReader(self.name, data, 0, len(data)), [], [], len(data), None)
        return [key for key in scanner.list_keys() if key != RECORD]

    def lacks(self, paths: Sequence[str]) -> bool:
        return not any(has_path(record, path) for record in self.records() for path in paths)

    def describe_absent(self, field: str) -> str:
        """Lists the fields at the top, and those of the object that the name leads into."""
        outer = field.rpartition(".")[0]
        objects = (record[outer] for record in self.records() if isinstance(record.get(outer), dict))
        known = [*self.keys, *dict.fromkeys(f"{outer}.{key}" for inner in objects for key in inner)]
        cause = f"no line of the input has the field {abridged(field)}; the first lines have {abridged(known, 400)}"
        return f"{cause}; check its name, or in a job give its Column a default if it may be absent"


def has_path(value: object, path: str) -> bool:
    if not isinstance(value, dict):
        return False
    dots = (at for at, letter in enumerate(path) if letter == ".")
    return path in value or any(has_path(value.get(path[:at]), path[at + 1 :]) for at in dots)


def document_kind(head: bytes, is_whole: bool) -> str | None:
    """Tells a file that is one array, or whose first value takes several lines."""
    text = head.strip(BLANKS).decode(errors="replace")
    is_array, first_end = text.startswith("["), text.find("\n")
    if not text.startswith(("[", "{")) or (first_end < 0 and not is_whole):
        return ARRAY if is_array else None
    whole_lines = text if is_whole else text[: text.rindex("\n")].rstrip()
    try:
        end = json.JSONDecoder().raw_decode(whole_lines)[1]
    except json.JSONDecodeError as error:
        if is_whole or error.pos < len(whole_lines):
            return None
        end = len(text)  # The value goes on after the head.
    except (ValueError, RecursionError):
        return None
    if is_array and end == len(text):
        return ARRAY
    return PRETTY if 0 <= first_end < end else None


class Sought(NamedTuple):
    """A field that the head lacks, and that the scanner looks for."""

    field: str
    paths: Sequence[str]
    cause: str  # The job ends with these words if no line of any input has the field.


class JsonLayout(NamedTuple):
    schema: Schema
    paths: Mapping[Name, Sequence[str]]  # A column's preferred path comes first.
    start: int  # The first line starts here, after any BOM.
    present: Sequence[str]  # The head has these fields.
    sought: Sequence[Sought]

    def scanner(self, reader: ByteReader, names: Sequence[Name], stop: int) -> LineScanner:
        types = {name: column.type for name, column in self.schema.columns.items()}
        picks = [(self.paths[name], types.get(name), f"column {name}") for name in names]
        return LineScanner(reader, picks, self.sought, stop, self.schema.conventions.comment)


class JsonTable(Table):
    def __init__(self, file: Input, layout: JsonLayout, has_all_names: bool) -> None:
        self.file, self.layout, self.schema, self.has_all_names = file, layout, layout.schema, has_all_names

    def own_type(self, name: Name) -> DataType:
        """A field may hold anything, but JSON itself tells a string from a number."""
        return DataType.of(bytes) if name == RECORD else ANY_VALUE

    def head(self, size: int) -> Head:
        chunk = head_chunk(self.file, self.layout.start, size, whole_lines)
        names = [name for name in self.layout.paths if name != RECORD and name not in self.schema.columns]
        return Head(JsonChunkSplit(self.layout, chunk), names, chunk.is_last)

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        if isinstance(self.file, InputStream):
            chunks = chunks_of(self.file, self.layout.start, sizing, LINE_LIMIT, whole_lines, False)
            return (JsonChunkSplit(self.layout, chunk) for chunk in chunks if chunk.data)
        offsets = sizing.offsets(self.layout.start, self.file.size)
        return (JsonFileSplit(self.file, self.layout, *ends) for ends in pairwise(offsets))


def whole_lines(text: Buffer) -> int:
    view = memoryview(text)
    for stop in range(len(view), 0, -HEAD_SIZE):
        if found := bytes(view[(start := max(stop - HEAD_SIZE, 0)) : stop]).rfind(b"\n") + 1:
            return start + found
    return 0


class JsonSplit(Split):
    def __init__(self, layout: JsonLayout, start: int) -> None:
        self.layout, self.schema, self.start = layout, layout.schema, start

    def passed_over(self, source: Source) -> dict[str, int]:
        assert isinstance(source, LineScanner)
        return {"comment_lines": source.comment_lines}

    def watch_for_columns(self, source: Source) -> None:
        assert isinstance(source, LineScanner)
        source.watch_keys()

    def observations(self) -> list[Observation]:
        present = self.layout.present if self.start == self.layout.start else ()
        return [Observation("", "field", field, "present", "") for field in present]


class JsonFileSplit(JsonSplit):
    """The lines that start from `start` up to `stop`."""

    def __init__(self, file: InputFile, layout: JsonLayout, start: int, stop: int) -> None:
        super().__init__(layout, start)
        self.file, self.stop = file, stop

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[LineScanner]:
        is_later = self.start > self.layout.start
        with self.file.reader(self.start - is_later) as reader:
            scanner = self.layout.scanner(reader, names, self.stop)
            if is_later:
                scanner.skip_line()
            yield scanner

    def locate(self, origin: int) -> str:
        before = (self.file.read(at, min(at + COUNTING_STEP, origin)) for at in range(0, origin, COUNTING_STEP))
        line = 1 + sum(bytes(memoryview(data)).count(b"\n") for data in before)
        return f"{self.file.name}, line {line}"


class JsonChunkSplit(JsonSplit):
    def __init__(self, layout: JsonLayout, chunk: Chunk) -> None:
        super().__init__(layout, chunk.start)
        self.chunk = chunk

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[LineScanner]:
        yield self.layout.scanner(self.chunk.reader(), names, self.chunk.stop)

    def locate(self, origin: int) -> str:
        return self.chunk.locate(origin)
