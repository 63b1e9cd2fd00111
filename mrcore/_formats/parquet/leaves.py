"""The leaves of a Parquet schema, each of which has a chunk in every row group. Arrow's fields have the same ones."""

from collections.abc import Iterator, Sequence

from mrcore._native.columns.model import STRUCT, Array, Field
from mrcore._native.parquet.layout import Element, Physical
from mrcore._native.parquet.thrift import Struct
from mrcore._tuples import NamedTuple


class Leaf(NamedTuple):
    element: Struct
    parent: Struct
    column: int  # It lies in the table's column at this place.

    @property
    def is_int96(self) -> bool:
        return bool(self.element[Element.TYPE] == Physical.INT96)


def leaves_in(elements: Sequence[Struct]) -> list[Leaf]:
    leaves, column = [], -1
    parents = [root for root in elements[:1] for _ in range(min(root.get(Element.CHILDREN, 0), len(elements)))]
    for element in elements[1:]:
        if not parents or len(parents) + element.get(Element.CHILDREN, 0) > len(elements):
            raise ValueError("its schema is no tree")
        if (name := element[Element.NAME]).decode(errors="ignore").encode() != name:
            raise ValueError(f"the name of a column, {name!r}, is not UTF-8")
        parent = parents.pop()
        column += parent is elements[0]
        parents += [element] * element.get(Element.CHILDREN, 0)
        if not element.get(Element.CHILDREN) and Element.TYPE in element:
            leaves.append(Leaf(element, parent, column))
    return leaves


def leaf_arrays(parent: Array) -> Iterator[Array]:
    for child in parent.children:
        yield from leaf_arrays(child) if child.children else [child]


def leaf_count(fields: Sequence[Field]) -> int:
    return sum(1 for _ in leaf_fields(Field(STRUCT, children=tuple(fields))))


def leaf_fields(parent: Field) -> Iterator[tuple[Field, Field]]:
    """Yields each field that Parquet has a leaf for, with its parent."""
    for child in parent.children:
        yield from leaf_fields(child) if child.children else [(child, parent)]
