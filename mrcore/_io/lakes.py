"""Recognising the folders of Delta Lake, Iceberg and Hudi. Only a table's log tells which of its files still count."""

import os
import re
from collections.abc import Iterable

from mrcore._io.file_systems import STANDARD_INPUT, FileSystem
from mrcore._io.hidden import is_hidden, name_of
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

DATA_SUFFIXES = {"parquet", "orc", "avro", "hfile", "lance"}  # A table's files have one of these, or none at all.


class TableFormat(NamedTuple):
    title: str
    log_folder: str
    log_file: str | None  # Where the folder has a common name, it must also hold a file that matches this.
    stream: str


TABLE_FORMATS = [
    TableFormat("a Delta Lake", "_delta_log", None, "deltalake.DeltaTable({!r}).scan()"),
    TableFormat(
        "an Iceberg",
        "metadata",
        r"v?\d[\w.-]*\.metadata\.json(\.gz)?|version-hint\.text",
        "pyiceberg.catalog.load_catalog(...).load_table(...).scan().to_arrow_batch_reader()",
    ),
    TableFormat("a Hudi", ".hoodie", None, "hudi.HudiTable({!r}).read_stream()"),
]


class Lakes:
    """Refuses inputs that are tables or lie inside one. It looks at each folder once."""

    def __init__(self) -> None:
        self._cleared: set[tuple[object, str]] = set()
        self._climbed: set[tuple[object, str]] = set()

    def check_listed(self, system: FileSystem, folder: str, paths: Iterable[str]) -> None:
        """Checks a folder whose entries are known, which spares a store some requests."""
        names = set(map(name_of, paths))
        self._check(system, folder, [format for format in TABLE_FORMATS if format.log_folder in names])

    def check_above(self, system: FileSystem, files: Iterable[str]) -> None:
        """Checks the folders above any files that could be a table's. A table keeps none in a hidden folder."""
        for folder in sorted({os.path.dirname(file) for file in files if may_be_table_data(file)}):
            if (system.identity, folder) in self._climbed:
                continue
            self._climbed.add((system.identity, folder))
            for above in system.folders_up_from(folder):
                self._check(system, above, TABLE_FORMATS)
                if is_hidden(above):
                    break

    def _check(self, system: FileSystem, folder: str, formats: Iterable[TableFormat]) -> None:
        if (system.identity, folder) in self._cleared:
            return
        for format in formats:
            if has_log(system, folder, format):
                name = system.full_name(folder)
                raise InputError(
                    f"{name} is {format.title} table, whose files may hold deleted or outdated rows; "
                    f"give a job its library's Arrow stream, as in job.rows({format.stream.format(name)})"
                )
        self._cleared.add((system.identity, folder))


def may_be_table_data(path: str) -> bool:
    _, dot, suffix = name_of(path).rpartition(".")
    return suffix in DATA_SUFFIXES if dot else path != STANDARD_INPUT


def has_log(system: FileSystem, folder: str, format: TableFormat) -> bool:
    log = os.path.join(folder, format.log_folder)
    try:
        if not system.has_folder(log):
            return False
        return not format.log_file or any(re.fullmatch(format.log_file, name_of(path)) for path in system.entries(log))
    except OSError:  # Credentials often cover nothing above one folder, and each store has its own error for that.
        return False
