"""The columns of all of a job's files, by name, and their types."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from mrcore._formats.base import Table, likeness_of
from mrcore._formats.columns import Name, Titles
from mrcore._formats.conversions import Conversion
from mrcore._formats.data_types import NULL, DataType
from mrcore._native.rows.comparable import DATES, DATETIMES
from mrcore._scans.guesses import Guesses
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError


class OwnTypes(NamedTuple):
    types: list[tuple[str, DataType]]  # Each file that has the column has its path here.
    kinds: set[bool]


class FileColumns:
    """It starts with the first file's table, and learns of others as they are opened."""

    def __init__(self, first: Table, path: str, guesses: Guesses, is_picked: bool) -> None:
        """If the format `is_picked`, it has named the columns, and no file adds to them."""
        self.names: list[Name] = list(first.schema.names)
        self.tables = {path: first}  # Of text files, only those that are unlike all before them are kept.
        self.guesses, self.is_picked = guesses, is_picked
        self.is_complete = False  # A scan has seen the keys of all the lines.
        self._likenesses = {likeness_of(first)}
        self._titles: dict[str, Titles] = {}
        self._own_types: dict[Name, OwnTypes] = {}
        self.unnamed_clash: str | None = None  # This file's columns with no names are not where the first's are.

    def add(self, path: str, table: Table) -> bool:
        """Returns whether the table is unlike those before."""
        first = next(iter(self.tables.values()))
        if path in self.tables or table.schema is first.schema:
            return False
        if (likeness := likeness_of(table)) in self._likenesses and not table.has_types:
            return False
        self.tables[path], is_new = table, likeness not in self._likenesses
        self._likenesses.add(likeness)
        self._own_types.clear()
        if is_new and not self.is_picked:
            theirs = table.schema.names
            taken = {self._title(path, name) for name in self.names if isinstance(name, str)}
            if taken == {None} and not (table.schema.may_lack_columns or first.schema.may_lack_columns):
                raise InputError(f"{path} has none of the columns of {next(iter(self.tables))}; read it by itself")
            self.add_names(name for name in theirs if isinstance(name, str) and name not in taken)
            if unnamed(theirs) - unnamed(self.names):
                self.unnamed_clash = self.unnamed_clash or path
        return is_new

    def add_names(self, names: Iterable[Name]) -> bool:
        """Returns whether any was new."""
        count, self.names = len(self.names), list(dict.fromkeys([*self.names, *names]))
        return len(self.names) > count

    def _own_name(self, path: str, name: Name) -> Name | None:
        """Returns the name by which a table can be asked for a column, or None if it lacks that."""
        schema = self.tables[path].schema
        if name in schema.readable:
            return None if name in schema.absent else name
        return self._title(path, name)

    def _title(self, path: str, name: Name) -> Name | None:
        """Returns a table's own spelling of a name. JSON's keys are taken exactly, and any line may have one."""
        if (table := self.tables[path]).schema.may_lack_columns:
            return name
        if path not in self._titles:
            self._titles[path] = Titles([one if isinstance(one, str) else "" for one in table.schema.names], path)
        place = self._titles[path].find(name)
        return None if place is None else table.schema.names[place]

    def namesakes(self, name: Name) -> Iterator[tuple[str, Table, Name]]:
        """Yields the files that have the column, with their names for it."""
        for path, table in self.tables.items():
            if (own := self._own_name(path, name)) is not None:
                yield path, table, own

    def is_in_all(self, name: Name) -> bool:
        return sum(1 for _ in self.namesakes(name)) == len(self.tables)

    def _types_in_files(self, name: Name) -> OwnTypes:
        if name not in self._own_types:
            own_types = self._own_types[name] = OwnTypes([], set())
            for path, table, own in self.namesakes(name):
                own_types.types.append((path, type := table.type_of(own)))
                if type.found:
                    own_types.kinds.add(table.schema.is_delimited or own in table.schema.constants)
        return self._own_types[name]

    def kinds_of(self, name: Name) -> set[bool]:
        """Tells of the files that leave the column's type to be found whether they are delimited."""
        return self._types_in_files(name).kinds

    def type_of(self, name: Name) -> DataType:
        """Raises InputError if the files' types for it clash."""
        types = self._types_in_files(name).types
        if typed := with_types(types):
            type = reconciled(name, typed)
            if conversion := self.conversion_of(name):
                return conversion.type
            return type if len(typed) == len(self.tables) else type.nullable()
        if undeclared := [type for _, type in types if type.found]:
            type = next((type for type in undeclared if type.is_json), undeclared[0])
            return type._replace(found=self.guesses.found(name, any(self.kinds_of(name))))
        return types[0][1] if types else NULL

    def conversion_of(self, name: Name) -> Conversion | None:
        """An undeclared column takes the type that the same column has in a typed file."""
        types, kinds = self._types_in_files(name)
        if not (kinds and (typed := with_types(types))):
            return None
        return Conversion.to(reconciled(name, typed), name, typed[0][0], any(kinds))


def with_types(types: Sequence[tuple[str, DataType]]) -> list[tuple[str, DataType]]:
    return [(path, type) for path, type in types if not (type.found or type.is_null)]


def unnamed(names: Sequence[Name]) -> set[Name]:
    return {name for name in names if isinstance(name, int)}


def reconciled(name: Name, types: Sequence[tuple[str, DataType]]) -> DataType:
    (first, ours), *others = types
    for path, theirs in others:
        if (both := unified(ours, theirs)) is None:
            from mrcore._formats.batches.types import describe

            kinds = f"{describe(theirs.field)}, but {describe(types[0][1].field)} in {first}"
            wanted = "datetime" if {ours.family, theirs.family} == {DATES, DATETIMES} else "text"
            raise InputError(f"{path}: column {name} is {kinds}; give it one type, as with --type {name}:{wanted}")
        ours = both
    return ours


def unified(ours: DataType, theirs: DataType) -> DataType | None:
    """Returns None if the two types' values would not sort together, as text and numbers would not."""
    if ours == theirs and not ours.field.dictionary and not ours.field.children:
        return ours
    from mrcore._formats.unifying import UnitsDiffer, unify

    if "n" not in (ours.field.format, theirs.field.format) and ours.family != theirs.family:
        return None
    try:
        return unify(ours, theirs)
    except UnitsDiffer:
        return None
