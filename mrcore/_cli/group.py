"""`mrcore group`."""

import argparse
from functools import partial
from typing import Any

from mrcore import Job
from mrcore._cli import table_commands
from mrcore._cli.parser import Parser, positive
from mrcore._sort.tables import Key, firsts_of_groups, grouping
from mrcore.errors import JobError

MEASURES = ["sum", "mean", "std", "min", "max", "median", "distinct"]
DESCRIPTION = """Group the rows of CSV, JSON Lines or Parquet files. The output has the keys, and then count, sum_COLUMN
and so on in the order asked. Types are found from the values, unless a COLUMN has a :TYPE, such as text or nocase."""
KEY_HELP = "the order for --first. A missing value is the least; --where 'COLUMN is not None' leaves out such rows"


def main(arguments: list[str]) -> int:
    args = make_parser().parse_intermixed_args(arguments)
    table_commands.write(job_for(args), args.inputs, args)
    return 0


def job_for(args: argparse.Namespace) -> Job:
    by = [Key.parse(text) for texts in args.by for text in texts.split(",")]
    if any(key and key.kind == "natural" for key in [*by, *(key for _, key in args.measures)]):
        raise JobError(":natural is an order, so it goes only with -k")
    if args.first is None and args.key:
        raise JobError("-k says which rows are first, so it goes with --first")
    if args.first is None:
        return grouping(by, args.measures or [("count", None)], args.top, args.presorted)
    if args.measures or args.top:
        raise JobError("--first keeps whole rows, so it goes with neither --top nor --count, --sum and the like")
    return firsts_of_groups(by, list(map(Key.parse, args.key)), args.first, args.presorted)


def make_parser() -> argparse.ArgumentParser:
    usage = "%(prog)s INPUT... [--by COLUMN,...] [--count] [--sum COLUMN]... [options]"
    parser = Parser("mrcore group", usage, DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument
    add("inputs", metavar="INPUT", nargs="+", help=table_commands.INPUT)
    add("--by", metavar="COLUMN,...", action="append", default=[], help="the keys; with none, all rows are one group")
    measure: dict[str, Any] = {"dest": "measures", "default": []}
    add("--count", action="append_const", const=("count", None), help="the number of rows (the default)", **measure)
    for name in MEASURES:
        add(f"--{name}", metavar="COLUMN", action="append", type=partial(measure_of, name), **measure)
    add("--top", metavar="N", type=positive, help="keep the N groups that are highest in the first of those")
    add("--first", metavar="N", type=positive, help="keep each group's first N whole rows instead")
    add("-k", "--key", metavar="COLUMN[:TYPE][:desc]", action="append", default=[], help=KEY_HELP)
    table_commands.add_arguments(parser)
    return parser


def measure_of(name: str, column: str) -> tuple[str, Key]:
    return name, Key.parse(column)
