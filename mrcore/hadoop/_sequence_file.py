"""SequenceFiles as a job's input."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mrcore._formats.base import Format, Mismatch
from mrcore._formats.columns import Columns, Name, Titles
from mrcore._formats.conventions import Conventions
from mrcore._io.files import Input
from mrcore.errors import InputError
from mrcore.hadoop._header import read_header
from mrcore.hadoop._writables import Scalar, Writable, by_class, column_names

if TYPE_CHECKING:
    from mrcore.hadoop._sequence_table import SequenceTable


class SequenceFile(Format):
    """Hadoop's SequenceFiles, known by their first bytes, in any compression.

    The columns are `key` and `value`, but a class among `writables` gives a column for each of its fields. Any other
    custom class gives its raw bytes. `columns` picks some by name or alias and converts them, as for `Csv`; a Text that
    is not UTF-8 can be read as `bytes`, and a float read as `str` is spelled as Hadoop prints it.
    """

    def __init__(self, *, columns: Columns | None = None, writables: Writable | Iterable[Writable] = ()) -> None:
        super().__init__(columns)
        self.writables = by_class(writables)

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> SequenceTable:
        header = read_header(file.name, file.head())
        from mrcore.hadoop._sequence_table import Contents, SequenceTable

        key = self.writables.get(header.key_class) or Scalar(header.key_class, "key")
        value = self.writables.get(header.value_class) or Scalar(header.value_class, "value")
        try:
            schema, fields = self._place(Titles(column_names(key, value), file.name), wanted, conventions)
        except Mismatch as error:  # The next format would only say that this is not text.
            raise InputError(f"{error} ({key.name} and {value.name})") from None
        types = [*key.fields.values(), *value.fields.values()]
        texts = [name for name, column in schema.columns.items() if column.type is str]
        schema = schema._replace(is_text=all(types[fields[name]] in ("Text", "UTF") for name in texts))
        return SequenceTable(file, Contents(header, key, value, schema, fields))


_SequenceFile = SequenceFile  # Under this name the package offers it to jobs that name no format.
