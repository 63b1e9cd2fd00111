"""The flags that the commands which read tables share."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

if TYPE_CHECKING:
    import argparse


class Flag(NamedTuple):
    name: str
    value: str  # This is what --help calls its value. It is empty if it takes none.
    help: str
    choices: tuple[str, ...] | None = None

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")


SHAPING_FLAGS = [
    Flag("where", "CONDITION", """keep the rows for which it holds, such as 'qty > 25 and city == "Oslo"'"""),
    Flag("select", "COLUMNS", "the result's columns, such as a,b or total=price*qty; * stands for all"),
]
FLAGS = [
    Flag("type", "COLUMN:TYPE", "text, number, int, float, bool, date or datetime; default: found from the values"),
    Flag("encoding", "NAME", "default: UTF-8"),
    Flag("delimiter", "CHAR", "default: found among , ; | and tab"),
    Flag("quote", "CHAR", 'default: "; or none, if quotes are plain text'),
    Flag("escape", "CHAR", "makes the next character plain, as \\ does in Spark's CSV"),
    Flag("header", "", "the header is one, even if it looks like a record"),
    Flag("no-header", "", "every row is a record; columns go by their number, from 1"),
    Flag("footer", "N", "pass over each file's last N rows, such as a total; 0 says there are none"),
    Flag("comment", "CHAR", "pass over the lines that start with this"),
    Flag("trim", "", "drop blanks around fields"),
    Flag("ragged", "", "fill up short rows with empty fields"),
    Flag("null", "WORD", "one more word for a missing value, besides NA, NULL and the like"),
    Flag("decimal-mark", "MARK", ". or , (needed only for numbers such as 1,250)", (".", ",")),
    Flag("date-order", "ORDER", "dmy or mdy (needed only for dates such as 01/02/2017)", ("dmy", "mdy")),
    Flag("date-format", "FORMAT", "as for strptime, or epoch or epoch-ms"),
    Flag("time-zone", "NAME", "of times that have none, such as Europe/Oslo"),
    Flag("skip-bad-records", "", "count bad records instead of stopping at the first"),
]
FOLDER_FLAGS = [
    Flag("partition-by", "COLUMN", "write a folder, with one inside it for each value"),
    Flag("max-file-size", "SIZE", "write a folder, whose parts are no larger than this, such as 256M"),
    Flag("output-format", "FORMAT", "csv, tsv, jsonl or parquet, or such as csv.gz; a folder's default is the input's"),
]
GROUPS = {"rows and columns": SHAPING_FLAGS, "how the input is written": FLAGS}


class FileName(os.PathLike[str]):
    """A job with no `input` would take plain strings for rows."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __fspath__(self) -> str:
        return self.name


def add_arguments(parser: "argparse.ArgumentParser") -> "argparse._ArgumentGroup":
    """Adds the groups with which every such command's help ends. Returns the last, which is of resources."""
    for title, flags in GROUPS.items():
        add = parser.add_argument_group(title).add_argument
        for flag in flags:
            taking: dict[str, Any] = {"metavar": flag.value, "choices": flag.choices} if flag.value else {"const": ""}
            add(f"--{flag.name}", action="append" if flag.value else "append_const", help=flag.help, **taking)
    add = (group := parser.add_argument_group("resources")).add_argument
    add("--memory", metavar="SIZE", help="the budget, such as 256M (default: a quarter of memory)")
    add("--threads", metavar="N", type=int, help="default: one for each core")
    add("--tmp", metavar="DIR", help="the folder for spills (default: TMPDIR)")
    add("--compress-spills", action="store_true", help="for a small or slow disk")
    return group


def resources_in(args: "argparse.Namespace") -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("memory", "threads", "tmp", "compress_spills")}


def keywords(values_of: Callable[[Flag], list[str] | None]) -> dict[str, Any]:
    """Turns the flags that were given into keywords of `Job.run`."""
    given: dict[str, Any] = {}
    for flag in FLAGS:
        if values := values_of(flag):
            given[flag.keyword] = values if flag.name in ("null", "type") else values[-1] if flag.value else True
    if "type" in given:
        given["types"] = dict(map(declaration, given.pop("type")))
    if given.get("delimiter") in ("\\t", "tab"):
        given["delimiter"] = "\t"
    if given.pop("no_header", False):
        if "header" in given:
            raise JobError("the options --header and --no-header are incompatible")
        given["header"] = False
    if "footer" in given:
        if not given["footer"].isdecimal():
            raise JobError(f"--footer takes a number of rows, and not {given['footer']!r}")
        given["footer"] = int(given["footer"])
    return given


def declaration(text: str) -> tuple[str, Any]:
    from mrcore._formats.type_names import TYPES, TYPES_BY_NAME

    column, _, name = text.rpartition(":")
    if not column or name.lower() not in TYPES_BY_NAME:
        raise JobError(f"--type takes COLUMN:TYPE, and not {text!r}; the types are {', '.join(TYPES)}")
    return column, TYPES_BY_NAME[name.lower()]


def keywords_in(args: "argparse.Namespace") -> dict[str, Any]:
    return keywords(lambda flag: getattr(args, flag.keyword))
