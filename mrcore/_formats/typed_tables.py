"""The base of the inputs that are no files, and whose columns have names and types already."""

from collections.abc import Mapping, Sequence

from mrcore._formats.base import Schema, Table
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Column, Name, Titles, describe_missing, typed
from mrcore._formats.conventions import Conventions

Declared = Mapping[Name, Column | None]


class TypedTable(Table):
    """A missing column is an error of the class `fault`, which says that `where` lacks it."""

    fault: type[Exception]
    where: str

    def __init__(self, columns: Sequence[ColumnType], declared: Declared, conventions: Conventions) -> None:
        self.columns, self._declared = columns, declared
        self.titles = Titles([column.field.name for column in columns], self.where)
        self.schema = Schema(list(declared) or self.titles.names(), typed(declared), conventions)
        self.places: dict[Name, int] = {}

    def own_type(self, name: Name) -> ColumnType:
        return self.columns[self._place(name)]

    def pick(self, names: Sequence[Name]) -> None:
        self.places = {name: self._place(name) for name in names}

    def _place(self, name: Name) -> int:
        if (place := self.titles.find(name, column := self._declared.get(name))) is None:
            raise self.fault(f"{self.where} has {describe_missing(name, column, self.titles.names())}")
        return place
