"""Where a command's table goes: to one file, or to a folder of parts."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Sequence
from typing import Any

from mrcore._cli import reading
from mrcore._formats.outputs import OutputFormat
from mrcore._formats.suffixes import Suffixes, suffixes_of
from mrcore._io.files import find_files, open_input, version_of
from mrcore._jobs.api.job import Job
from mrcore._jobs.api.outputs import output_format
from mrcore._jobs.run.result import Result
from mrcore._tuples import NamedTuple
from mrcore.errors import Caution, JobError


class Destination(NamedTuple):
    name: str = "-"
    format: str | None = None
    partition_by: Sequence[str] = ()
    max_file_size: str | None = None
    shards: int | None = None

    @classmethod
    def of(cls, args: argparse.Namespace, name: str) -> Destination:
        shards = getattr(args, "shards", None)
        return cls(name, args.output_format, args.partition_by, args.max_file_size, shards).checked()

    def checked(self) -> Destination:
        if self.is_folder and self.name == "-":
            raise JobError("--partition-by, --max-file-size and --shards write a folder; name it with -o")
        if self.format and not suffixes_of(f".{self.format}").format:
            raise JobError(f"--output-format is csv, tsv, jsonl or parquet, or such as csv.gz; not {self.format!r}")
        return self._replace(partition_by=[name for names in self.partition_by for name in names.split(",")])

    @property
    def is_folder(self) -> bool:
        return bool(self.partition_by or self.max_file_size is not None or self.shards)

    @property
    def suffixes(self) -> Suffixes:
        """The format and the codec that have been asked for, if any."""
        named = suffixes_of(self.name.rstrip("/"))
        asked = suffixes_of(f".{self.format}") if self.format else named
        return asked._replace(codec=asked.codec or named.codec)

    def write(self, job: Job, paths: Sequence[str], format: OutputFormat | str | None, **options: Any) -> Result:
        """`format` is for when none has been asked for. A folder's is otherwise the input's."""
        inputs = list(map(reading.FileName, paths))
        if self.suffixes.format and not isinstance(format, OutputFormat):
            format = self.suffixes.name if self.format or self.is_folder else None
        with warnings.catch_warnings(action="ignore", category=Caution):
            if not self.is_folder:
                return job.write(inputs, self.name, format=format, **options)
            format = output_format(format or format_of(paths) or "csv", options.get("defuse_formulas", True))
            layout: Any = {"partition_by": self.partition_by, "max_file_size": self.max_file_size}
            return job.run(inputs, self.name, format=format, reducers=self.shards or 1, **layout, **options)


def add_arguments(group: argparse._ActionsContainer) -> None:
    for flag in reading.FOLDER_FLAGS:
        taking: dict[str, Any] = {"action": "append", "default": []} if flag.name == "partition-by" else {}
        group.add_argument(f"--{flag.name}", metavar=flag.value, help=flag.help, **taking)


def format_of(paths: Sequence[str]) -> str | None:
    """Tells the first file's format and codec from its name, or Parquet from its first bytes."""
    from mrcore._native.parquet.layout import is_parquet

    for path in find_files(paths[:1])[:1]:
        if (named := suffixes_of(path)).format:
            return named.name
        if version_of(path):
            with open_input(path) as file:
                return "parquet" if is_parquet(file.first_bytes()) else None
    return None
