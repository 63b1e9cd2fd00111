"""How the rows of a table that passes through unread come back as columns."""

from collections.abc import Sequence

from mrcore._formats.batches.shapes import row_shape
from mrcore._native.columns.model import Field
from mrcore._native.columns.pass_through import PassThroughRows, PassThroughSink, RowUnpacker
from mrcore._native.columns.value_unpacking import unpacker_for
from mrcore._native.sort.merge import Merge
from mrcore._tuples import NamedTuple


class PassThroughLayout(NamedTuple):
    fields: Sequence[Field]
    key_column: int | None  # Records leave this one out, since their first key field has it.
    null_rows: Sequence[bytes] = ()  # A row comes in one cell for each of these, which stands for a cell of None.

    @classmethod
    def of(cls, fields: Sequence[Field], first_key: int | None) -> "PassThroughLayout":
        """`first_key` is the column that the first key field is, if any."""
        key = None if first_key is None or len(fields) == 1 else fields[first_key]
        is_in_key = key and not key.dictionary and key.format in (*"csilCSIL", "tdD")
        pass_through = cls(fields, first_key if is_in_key else None)
        return pass_through._replace(null_rows=[row_shape([fields[place] for place in pass_through.packed]).null])

    @classmethod
    def of_join(cls, fields: Sequence[Field], left_width: int) -> "PassThroughLayout":
        sides = fields[:left_width], fields[left_width:]
        return cls(fields, None, [row_shape(list(side)).null for side in sides if side])

    @property
    def packed(self) -> list[int]:
        return [place for place in range(len(self.fields)) if place != self.key_column]

    def rows(self, records: Merge, prefix_size: int) -> PassThroughRows:
        return PassThroughRows(records, prefix_size, self.key_column is not None, *self.null_rows)

    def sink(self) -> PassThroughSink:
        return PassThroughSink(self.null_rows)

    def unpacker(self) -> RowUnpacker:
        places = self.packed if self.key_column is None else [self.key_column, *self.packed]
        return RowUnpacker(unpacker_for(row_shape([self.fields[place] for place in places])), places)
