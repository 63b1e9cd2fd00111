"""The arguments of `mrcore sort --csv`."""

import re
import sys
from datetime import date, datetime
from numbers import Real

from mrcore._cli import reading
from mrcore._cli.sort_options import SortOptions
from mrcore._engine.budget import Budget
from mrcore._engine.machine import spill_folder
from mrcore._formats.base import Mismatch
from mrcore._io.output_file import open_output
from mrcore._jobs.plan.expressions import Expression, col
from mrcore._sort.records import POSITION, CsvRecords, sort_records
from mrcore.errors import JobError

TYPES = {"text": str, "number": Real, "int": int, "float": float, "bool": bool, "date": date, "datetime": datetime}
TYPE_NAMES = ["nocase", *TYPES]
DEFAULT_TYPES = {"f": "nocase", "g": "float", "n": "number"}


def sort_table(paths: list[str], options: SortOptions, budget: Budget) -> None:
    keys = [parse_key(text, options) for text in options.all("k")]
    if not keys:
        raise JobError("--csv needs a column to sort by, as in -k city -k total:number:desc")
    records = CsvRecords("no-header" not in options, options.one("escape"))
    settings = {"memory": budget.total, "threads": budget.workers, "tmp": options.spill_folder()}
    settings |= {"delimiter": options.separator().decode("latin-1") or None}
    settings |= reading.keywords(lambda flag: options.all(flag.name))
    try:
        with open_output(options.one("o"), spill_folder(options.spill_folder())) as output:
            result = sort_records(paths, records, keys, "u" in options, settings, output)
    except Mismatch as error:
        for name, *_ in map(split_key, options.all("k")):
            if ":" in name and f"named {name};" in str(error):
                word = name.rpartition(":")[2]
                raise JobError(f"{error}. And {word!r} is not a type: those are {', '.join(TYPE_NAMES)}") from None
        raise
    reading.report(result)
    for name in ("empty_rows", "comment_lines"):
        if count := result.counters[name]:
            print(f"mrcore: left out {count} {name.replace('_', ' ')[: -1 if count == 1 else None]}", file=sys.stderr)


def split_key(text: str) -> tuple[str, ...]:
    """Splits COLUMN[:TYPE][:asc|:desc], with "" for what is left out. A column's name may hold colons too."""
    match = re.fullmatch(f"(.*?)(?::({'|'.join(TYPE_NAMES)}))?(?::(asc|desc))?", text, re.DOTALL)
    assert match
    return match.groups("")


def parse_key(text: str, options: SortOptions) -> Expression:
    """What the key leaves out comes from -f, -g, -n and -r."""
    name, kind, direction = split_key(text)
    kind = kind or next((kind for letter, kind in DEFAULT_TYPES.items() if letter in options), "")
    if "no-header" in options and not re.fullmatch(POSITION, name):
        raise JobError(f"-k {text}: with --no-header, a column is given by its number, from 1")
    key = col(int(name) - 1 if "no-header" in options else name)
    key = key.cast(TYPES[kind]) if kind in TYPES else key.upper() if kind == "nocase" else key
    return key.desc() if direction == "desc" or (not direction and "r" in options) else key
