"""Finding a struct's field by a dotted name, as in `user.id`."""

from collections.abc import Callable, Iterator, Sequence

from mrcore._formats.columns import Column, Name, Titles
from mrcore._native.columns.model import NULLABLE, STRUCT, Field

Path = tuple[int, ...]  # It has a column's place, and then a field's place in each struct on the way down.


class NestedTitles(Titles):
    """Fields get the places after the columns', as they are asked for. A column of just that name comes first."""

    def __init__(self, titles: Sequence[str], where: str, field_at: Callable[[int], Field]) -> None:
        super().__init__(titles, where)
        self._field_at, self._paths = field_at, list[Path]()

    def matches(self, name: Name, column: Column | None = None) -> list[int]:
        if isinstance(name, str) and "." in name and name not in self.titles:
            for place, title in enumerate(self.titles):
                if name.startswith(f"{title}.") and (paths := list(paths_to(name, self._field_at(place), (place,)))):
                    self._paths += [path for path in paths if path not in self._paths]
                    return [len(self.titles) + self._paths.index(path) for path in paths]
        return super().matches(name, column)

    def path(self, place: int) -> Path:
        return (place,) if place < len(self.titles) else self._paths[place - len(self.titles)]

    def field(self, place: int) -> Field:
        first, *rest = self.path(place)
        return field_at(self._field_at(first), rest)


def paths_to(name: str, field: Field, path: Path) -> Iterator[Path]:
    if name == field.name:
        yield path
    elif field.format == STRUCT and name.startswith(f"{field.name}."):
        for place, child in enumerate(field.children):
            yield from paths_to(name[len(field.name) + 1 :], child, (*path, place))


def field_at(column: Field, places: Sequence[int]) -> Field:
    """A field is null where its struct is, whatever its own flag says."""
    for place in places:
        inner = column.children[place]
        column = inner._replace(name=f"{column.name}.{inner.name}", flags=inner.flags | NULLABLE)
    return column
