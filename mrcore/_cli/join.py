"""`mrcore join`."""

import argparse
import re
from datetime import timedelta
from decimal import Decimal

import mrcore
from mrcore._cli import table_commands
from mrcore._cli.parser import Parser
from mrcore._cli.table_commands import KEYS
from mrcore._jobs.plan.reducers.as_of import DIRECTIONS
from mrcore._jobs.plan.reducers.joins import HOWS
from mrcore._sort.tables import sides_on
from mrcore.errors import JobError

DESCRIPTION = """Join two tables, each CSV, JSON Lines or Parquet. The output has the key, the left's other columns and
the right's, sorted by the key. Keys match by value, but 007 is a code, which matches only itself. A :TYPE, such as int,
text or nocase, says otherwise. --where and --select are for the result."""
UNITS = {"us": 1, "ms": 1000, "s": 10**6, "m": 60 * 10**6, "min": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6}


def main(arguments: list[str]) -> int:
    args = make_parser().parse_intermixed_args(arguments)
    if args.how != "asof" and (args.tolerance is not None or args.direction):
        raise JobError("--tolerance and --direction go with --how asof")
    left, right = sides_on(args.on, args.how == "asof", args.presorted)
    nearness = {"tolerance": args.tolerance, "direction": args.direction or "backward"}
    job = mrcore.join(left, right, args.how, keep_order=args.keep_order, **nearness)
    table_commands.write(job, [args.left, args.right], args)
    return 0


def make_parser() -> argparse.ArgumentParser:
    usage = f"%(prog)s LEFT RIGHT --on {KEYS} [--how HOW] [options]"
    parser = Parser("mrcore join", usage, DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument
    add("left", metavar="LEFT", help=table_commands.INPUT)
    add("right", metavar="RIGHT", help="the same")
    add("--on", metavar=KEYS, action="append", required=True, help="the keys; after = comes the right's name for one")
    add("--how", choices=HOWS, default="inner", help="default: inner. For asof, the last key is the time")
    add("--keep-order", action="store_true", help="give the rows in LEFT's order, which is faster if RIGHT is small")
    add("--direction", choices=DIRECTIONS, help="where asof looks for a match; default: backward")
    add("--tolerance", metavar="LENGTH", type=length, help="how far asof looks: a number, or 500ms, 5s, 10min, 2h, 1d")
    table_commands.add_arguments(parser)
    return parser


def length(text: str) -> Decimal | timedelta:
    if not (match := re.fullmatch(rf"([0-9]+\.?[0-9]*|\.[0-9]+) ?({'|'.join(UNITS)})?", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number from 0 up nor a time such as 5s, 10min or 1d")
    if not match[2]:
        return Decimal(match[1])
    microseconds = Decimal(match[1]) * UNITS[match[2]]
    if microseconds > timedelta.max // timedelta.resolution or microseconds != int(microseconds):
        raise argparse.ArgumentTypeError(f"{text!r} is too long, or no whole number of microseconds")
    return timedelta(microseconds=int(microseconds))
