"""What every input format provides: Format -> a Table for each input -> Splits -> a native Source for each task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from mrcore._formats.columns import Column, Columns, Name, Titles, declare, describe_missing, typed
from mrcore._formats.conventions import Conventions
from mrcore._formats.data_types import DataType
from mrcore._formats.presentations import CSV, Presentation, presentation_of
from mrcore._io.files import Input
from mrcore._native.columns.model import Field
from mrcore._native.rows.batch import Source
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError, WrongArgument, abridged

COSTLY_SPARE = 16  # One part in this many of an input is left for the workers that finish first.


class Mismatch(InputError):
    """The input is not in this format. If the job names another, that is tried next."""


class Sizing(NamedTuple):
    """How an input is shared out among tasks."""

    workers: int
    smallest: int  # A split has at least this many bytes.
    chunk: int  # A split that is held in memory has about this many.
    later: int = 0  # The inputs that follow have this many.
    exact: bool = False  # No split may start on a guess.
    may_join: bool = False  # Small files may be read as one, since no sample depends on their rows' origins.
    largest: int = 1 << 62  # No split of a file has many more bytes than this.
    cuts: Sequence[int] = ()  # A split must start at each of these offsets.
    is_costly: bool = False  # Each split has a cost of its own, as when it ends by emptying a combiner's table.
    batch_slice: int = 0  # A split of columns, which are read where they lie, may have this many if that is more.

    def offsets(self, start: int, size: int) -> list[int]:
        """Cuts from `start` to `size`. Splits shrink toward the end of all input, so that workers finish together."""
        offsets, spare = [start], (size - start + self.later) // COSTLY_SPARE
        for stop in [*(cut for cut in self.cuts if start < cut < size), size]:
            while offsets[-1] < stop:
                left = size - offsets[-1]
                share = max(self._share(left + self.later, spare), self.smallest) if self.workers > 1 else left
                end = offsets[-1] + min(share, self.largest)
                offsets.append(stop if stop - end < self.smallest // 2 or end > stop else end)
        return offsets

    def _share(self, left: int, spare: int) -> int:
        """Costly splits are few: a large one for each worker, and then small ones of the `spare` bytes."""
        if not self.is_costly:
            return left // (2 * self.workers)
        large = (COSTLY_SPARE - 1) * spare // self.workers
        return large if left - large > spare // 2 else spare // self.workers


class Schema(NamedTuple):
    """What a task needs to know of a table."""

    names: Sequence[Name]  # A job takes these when it does not say which.
    columns: Mapping[Name, Column]  # These are converted to a declared type.
    conventions: Conventions = Conventions()
    is_scalar: bool = False  # A `map` function is given the only column's value, not a row.
    is_text: bool = False  # Every value comes as valid text, so a str column needs no conversion.
    may_lack_columns: bool = False  # Its rows name their own columns, so it opens even if none has one that is wanted.
    constants: Mapping[Name, Any] = {}  # These columns are not in the file, but in the names of its folders.
    absent: frozenset[Name] = frozenset()  # These constants are None, since only other files have such columns.
    readable: Collection[Name] = ()  # A file's table has been opened for these columns.
    is_delimited: bool = False  # Its undeclared text stands for the type that is found for it.
    has_typed_text: bool = False  # Its undeclared text stays text, though it may be ordered by what it spells.
    presentations: Mapping[Name, Presentation] = {}  # These are declared as text, and held as counts or as bytes.

    def stored(self, names: Sequence[Name]) -> list[Name]:
        return [name for name in names if name not in self.constants]


class Observation(NamedTuple):
    """Something that a row showed, whose meaning only the whole input can tell: see audit.py."""

    place: int | str  # This is an origin in the split, or words for it.
    topic: str
    subject: str
    side: str
    text: str
    is_mapped: bool = False  # It is of a row that a `map` function gave.
    input_number: int | None = None  # This is set if its task has read several inputs.

    @classmethod
    def fault(cls, place: int | str, text: str) -> "Observation":
        """Makes one that ends the job, unless an earlier fault does."""
        return cls(place, "fault", "", "", text)


class Split(ABC):
    """One map task's input. It is pickled if the task runs in another process."""

    schema: Schema
    start = 0  # In a file that can be cut, it starts at about this offset.
    is_guess = False  # Its first row's start is guessed, and holds only if the split before ends just there.

    @abstractmethod
    def open(self, names: Sequence[Name]) -> AbstractContextManager[Source]:
        """Opens a source of these columns, in this order."""

    @abstractmethod
    def locate(self, origin: int) -> str:
        """Says where a row is, as in `sales.csv, line 7`."""

    def position(self, source: Source) -> int:
        """Tells where the source's next row starts, for formats that guess."""
        return 0

    def passed_over(self, source: Source) -> dict[str, int]:
        """Counts the lines that were no records, once the source has been read."""
        return {}

    def observations(self) -> list[Observation]:
        """Returns those that do not come from reading the rows."""
        return []

    def watch_for_columns(self, source: Source) -> None:  # noqa: B027
        """Has the source note each column that it was not opened for, if its rows name their own."""

    def starting_at(self, start: int) -> "Split":
        """Returns the same split, without the guess."""
        return self


class Head(NamedTuple):
    """A table's first rows, from which the types of its undeclared columns are guessed."""

    split: Split
    names: Sequence[Name]
    is_all: bool  # The table has no more rows.


class Precedent(ABC):
    """What a job's first file has shown, by which others like it are read at less cost."""

    @abstractmethod
    def open(self, file: Input, wanted: Sequence[Name]) -> "Table | None":
        """Returns None if the file is not alike."""

    @abstractmethod
    def may_join(self, data: bytes) -> bool:
        """Tells whether a file of these bytes may be `joined` with others."""

    @abstractmethod
    def joined(self, names: Sequence[str], files: Sequence[bytes]) -> Split:
        """Makes one split of several files. It stands for them only if its observations `are_plain`: see audit.py."""


class Table(ABC):
    """One input, as a format has understood it."""

    schema: Schema
    has_types = False  # Its columns have types of their own, as Parquet's do.
    has_all_names = True  # No later row can name a further column.
    row_labels: Sequence[Name] = ()  # These columns go along only where all the others go to Arrow or Parquet.
    most_splits = 1 << 62  # If it is a plain file, it can be cut into this many.
    reader_size = 0  # A task that reads it has this many bytes in a library's buffers.

    def type_of(self, name: Name) -> DataType:
        column = self.schema.columns.get(name)
        if column is None:
            return self.own_type(name)
        return DataType.of(column.type)._replace(is_verbatim=column.type is bytes and self.schema.is_text)

    def own_type(self, name: Name) -> DataType:
        """Gives the type of a column that has no declared one."""
        return DataType.unknown()

    def presenting(self, schema: Schema) -> Schema:
        """Has a column that is declared as text give a time's or a UUID's usual text, and not what holds it."""
        texts = [name for name, column in schema.columns.items() if column.type is str]
        every = {name: presentation_of(self.own_type(name), CSV) for name in texts}
        return schema._replace(presentations={name: one for name, one in every.items() if one.changes_text})

    def head(self, size: int) -> Head | None:
        """Returns the rows in about the first `size` bytes, which a stream still gives to its splits."""
        return None

    def metadata_for(self, fields: Sequence[Field]) -> bytes | None:
        """The table's metadata describes its columns, so it goes only to an output that has just those."""
        return None

    def can_pass_through(self, name: Name) -> bool:
        """Tells whether the column may be read as PassThroughColumns."""
        return False

    def precedent(self, is_only_format: bool) -> Precedent | None:
        return None

    def gather_categories(self, names: Sequence[Name]) -> None:  # noqa: B027
        """Has these columns' types hold their dictionaries' values, by the time that the splits have been made."""

    def pick(self, names: Sequence[Name]) -> None:  # noqa: B027
        """Is told the columns that every split will be opened for. A file's table has been told on opening."""

    @abstractmethod
    def splits(self, sizing: Sizing) -> Iterator[Split]:
        """Yields the splits in the input's order."""


class Format(ABC):
    """How a job reads its input files."""

    _usual_type: Column | None = None  # Every column that has no type of its own has this one.

    def __init__(self, columns: Columns | None, types: Any = None) -> None:
        if not isinstance(types, Mapping | None):
            if isinstance(types, str | list | tuple):
                forms = "a dict of names and types, such as {'qty': int}, or one type for all columns"
                raise WrongArgument(f"`types` is {forms}, not {abridged(types)}")
            self._usual_type, types = declare({"": types})[""], None
        self.columns, self.types = declare(columns), declare(types)

    def _types_of(self, names: Sequence[Name], conventions: Conventions) -> dict[Name, Column]:
        """Gives the declared types of columns that go by these names alone. Those given to the run come first."""
        declared = typed({**self.types, **typed(self.columns)}) | dict(conventions.types)
        return typed({name: declared.get(name, self._usual_type) for name in names})

    def _place(
        self, titles: Titles, wanted: Sequence[Name], conventions: Conventions
    ) -> tuple[Schema, dict[Name, int]]:
        """Finds each column's field. A type holds for its field, by whichever name or position a job takes that."""
        names = list(self.columns) or titles.names()
        declared = self.columns | {name: self.types[name] for name in self.types if not self.columns.get(name)}
        fields = {}
        for name in dict.fromkeys([*names, *self.types, *wanted]):
            if (field := titles.find(name, declared.get(name))) is None:
                raise Mismatch(f"{titles.where}: {describe_missing(name, declared.get(name), titles.names())}")
            fields[name] = field
        by_field = {fields[name]: column for name, column in typed(declared).items()}
        given = {titles.find(name): column for name, column in conventions.types}
        columns = {
            name: given.get(field) or declared.get(name) or by_field.get(field, self._usual_type)
            for name, field in fields.items()
        }
        return Schema(names, typed(columns), conventions, readable=set(fields)), fields

    @abstractmethod
    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> Table | None:
        """Returns None for an empty file. Raises Mismatch, having read only the head, if a column is missing."""


def likeness_of(table: Table) -> tuple[object, ...]:
    """Gives equal results for tables of one kind with the same columns."""
    schema = table.schema
    types = tuple((name, column.type) for name, column in schema.columns.items())
    kind = table.has_types, table.has_all_names, schema.is_delimited, schema.may_lack_columns
    return kind, tuple(schema.names), types, schema.absent


def open_table(
    formats: Sequence[Format],
    file: Input,
    wanted: Sequence[Name],
    conventions: Conventions,
    precedent: Precedent | None,
) -> Table | None:
    """Opens the file in the first of the formats that fits."""
    if precedent and (table := precedent.open(file, wanted)):
        return table
    for format in formats[:-1]:
        try:
            return format._open(file, wanted, conventions)
        except Mismatch:
            continue
    return formats[-1]._open(file, wanted, conventions)
