"""`mrcore convert`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain

from mrcore._cli import reading
from mrcore._cli.hadoop_options import add_file_arguments, class_named
from mrcore._engine.budget import Budget
from mrcore._formats.base import Table
from mrcore._formats.columns import Column, Name, Titles, describe_missing
from mrcore._formats.conventions import Conventions
from mrcore._formats.delimited.formats import Csv
from mrcore._io.files import Input, find_files, open_input
from mrcore._jobs.plan.expressions import Expression, col
from mrcore._jobs.plan.operators import NodeBuilder
from mrcore._jobs.run.audit import Audit, clues_of
from mrcore._jobs.run.options import checked
from mrcore._jobs.run.result import Result
from mrcore._native.rows.copier import Copier
from mrcore.errors import BadRecord, InputError, JobError, OutputError
from mrcore.hadoop import SequenceFileOutput, Writable
from mrcore.hadoop._records import IN_SEQUENCE, writing_to
from mrcore.hadoop._writables import Scalar, writable_for
from mrcore.jobs.writables import DONATION_WRITABLE, EXPORT_TITLES

DESCRIPTION = """Turn CSV files into one SequenceFile. Donations become DonationWritables. Otherwise the first column is
the key and the rest, tab-separated, are the value. The fields of a custom class are found by name."""
READ_AS = {"BooleanWritable": bool, "FloatWritable": float, "DoubleWritable": float}
TEXTS = ("Text", "UTF", "BytesWritable", "raw")


def main(arguments: list[str]) -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args(arguments)
    if args.output is None and len(args.inputs) < 2:
        parser.error("name the SequenceFile to write, last or with -o")
    output = args.inputs.pop() if args.output is None else args.output
    paths = find_files(args.inputs)
    check_output(output, paths, args.overwrite)
    options = checked(reading.keywords_in(args))
    files = open_each(paths, options.conventions.encoding)
    if not (first := next(files, None)):
        raise InputError(f"{', '.join(args.inputs)}: there is nothing to convert")
    conversion = Conversion(args, first, options.conventions)
    format, audit, result = conversion.format, Audit(), Result()
    with ExitStack() as stack:
        write = stack.enter_context(writing_to(sys.stdout.buffer if output == "-" else output))
        take = stack.enter_context(format.part(write, Budget(None, args.threads).workers))
        for number, file in enumerate(chain([first], files)):
            table, names = conversion.open(file)
            for split in table.splits(IN_SEQUENCE):
                batches, fault = [], None
                try:
                    with split.open(names) as source:
                        nodes = NodeBuilder(table.schema, names).build_all(conversion.expressions)
                        batches = [(copier := Copier(source, nodes, format.sink(None), options.skip_bad_records)).batch]
                        for chunk in copier:
                            take(chunk)
                except BadRecord as error:
                    fault = error
                audit.accept(number, clues_of(split, batches, fault), split.locate)
                result.counters.update(empty_values=copier.batch.empty_values, rows_skipped=copier.batch.rows_skipped)
    audit.report_to(result)
    reading.report(result)
    if empty := result.counters["empty_values"]:
        print(f"mrcore: wrote 0 for {empty:,} empty amount{'s' * (empty != 1)}", file=sys.stderr)
    return 0


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mrcore convert", description=DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument
    add("inputs", metavar="INPUT", nargs="+", help="a file, folder or glob, or -; without -o, the last is the output")
    add("-o", "--output", metavar="FILE", help="the SequenceFile, or - for standard output")
    add("--overwrite", action="store_true", help="replace the file if it exists")
    add("--key", metavar="COLUMN", action="append", help="a name, or a number from 1; once for each field")
    add("--value", metavar="COLUMN", action="append", help="as --key")
    add_file_arguments(parser)
    add("--threads", metavar="N", type=int, help="default: one for each core")
    reading.add_arguments(parser).add_argument("--no-header", action="store_true", help="the first row is data")
    return parser


def check_output(output: str, inputs: Sequence[str], overwrite: bool) -> None:
    if output == "-" or not os.path.isfile(output):
        return
    if any(path != "-" and os.path.samefile(path, output) for path in inputs):
        raise OutputError(f"{output} is an input, so it will not be replaced")
    if not overwrite:
        raise OutputError(f"{output} already exists; choose another name, or replace it with --overwrite")


def open_each(paths: Sequence[str], encoding: str | None) -> Iterator[Input]:
    for path in paths:
        with open_input(path, encoding) as file:
            if file.head():
                yield file


class Conversion:
    """Which columns fill which fields. The first file's header settles that."""

    def __init__(self, args: argparse.Namespace, file: Input, conventions: Conventions) -> None:
        self._conventions, self._where = conventions, file.name
        self._csv = Csv(header=not args.no_header)
        self._titles = self._table(file, []).schema.names
        if self._find(EXPORT_TITLES["donation_id"]) is not None:
            self._csv = Csv(escape="\\", trim=False)  # DonorsChoose's own

        holds_donations = all(self._find(name, DONATION_WRITABLE) is not None for name in DONATION_WRITABLE.fields)
        usual = DONATION_WRITABLE if holds_donations and not args.value else "Text"
        key = writable_for(class_named(args.key_class or "Text"), "key")
        value = writable_for(class_named(args.value_class) if args.value_class else usual, "value")
        self.format = SequenceFileOutput(key, value, compression=args.compression or "block", codec=args.codec)

        first = self._column("donation_id", value) if value is DONATION_WRITABLE else self._titles[0]
        keys = self._columns(key, "--key", args.key, [first])
        values = self._columns(value, "--value", args.value, [title for title in self._titles if title not in keys])
        self._names = list(dict.fromkeys([*keys, *values]))
        self.expressions = [*converted(key, keys), *converted(value, values)]

    def open(self, file: Input) -> tuple[Table, list[Name]]:
        return self._table(file, self._names), self._names

    def _table(self, file: Input, wanted: Sequence[Name]) -> Table:
        if (table := self._csv._open(file, wanted, self._conventions)) is None:
            raise InputError(f"{file.name}: there is nothing to convert")
        return table

    def _columns(self, side: Writable, flag: str, given: list[str] | None, usual: list[Name]) -> list[Name]:
        fields = [name for name, type in side.fields.items() if type != "NullWritable"]
        if given or not side.is_scalar:
            usual = [self._column(name, None if given else side) for name in given or fields]
        columns = usual if fields or given else []
        if len(columns) != len(fields) and not (flag == "--value" and isinstance(side, Scalar) and side.type == "Text"):
            raise JobError(f"{side.name} takes {len(fields)} of the columns, not {len(columns)}; choose with {flag}")
        return columns

    def _column(self, name: str, owner: Writable | None) -> Name:
        if (found := self._find(name, owner)) is None:
            raise InputError(f"{self._where}: {describe_missing(name, None, self._titles)}")
        return found

    def _find(self, name: str, owner: Writable | None = None) -> Name | None:
        aliases = Column(aliases=EXPORT_TITLES.get(name, ()) if owner is DONATION_WRITABLE else ())
        titles = Titles([title if isinstance(title, str) else "" for title in self._titles], self._where)
        place = titles.find(name, aliases)
        if place is None and name.isdecimal():
            place = titles.find(int(name) - 1)
        return None if place is None else self._titles[place]


def converted(side: Writable, columns: Sequence[Name]) -> list[Expression]:
    """Numbers are read as a job reads them. An empty one is an error, but an empty donation amount is 0."""
    types = [type for type in side.fields.values() if type != "NullWritable"]
    required = side is not DONATION_WRITABLE
    return [
        col(name) if type in TEXTS else col(name).cast(Column(READ_AS.get(type, int), default=0, required=required))
        for name, type in zip(columns, types * len(columns), strict=False)
    ]
