"""The format of a job that names none."""

import re
from collections.abc import Sequence
from typing import Any

import mrcore
from mrcore._formats.base import Format, Table
from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._io.codecs import codec_of_file
from mrcore._io.files import SEQUENCE_MAGIC, Input

JSON_SUFFIXES = (".jsonl", ".ndjson")


class Detected(Format):
    """Knows Parquet and SequenceFiles by their first bytes, and JSON by those or a suffix. Anything else is CSV."""

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> Table | None:
        start, name = file.first_bytes(), file.name.lower()
        kind: Any
        if start.startswith(b"PAR1") and start[4:5] < b" " and start[4:5] not in b"\t\r\n":
            kind = mrcore.Parquet
        elif start.startswith(SEQUENCE_MAGIC):
            kind = mrcore._SequenceFile
        elif (name.rpartition(".")[0] if codec_of_file(name) else name).endswith(JSON_SUFFIXES) or is_json(file):
            kind = mrcore.JsonLines
        else:
            kind = mrcore.Csv
        format: Format = kind()
        format.columns, format.types = self.columns, self.types
        return format._open(file, wanted, conventions)


def is_json(file: Input) -> bool:
    """A pipe has no suffix, and as CSV its first object would be lost as a header. A tab shows a key and a value."""
    if not file.first_bytes().lstrip().startswith((b"{", b"[")):
        return False
    return bool(re.match(rb'\s*(\[\s*)?\{\s*"[^\t\n]*(\n|$)', file.head()))
