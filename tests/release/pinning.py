"""What a release offers and stores. Run in this folder, it pins the installed release under its version."""

import inspect
import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from importlib import import_module
from pathlib import Path

import mrcore
from mrcore import Job, desc, hadoop

PACKAGES = ["mrcore", "mrcore.errors", "mrcore.hadoop", "mrcore.jobs", "mrcore.mrjob", "mrcore.spark"]
COMMANDS = ["run", "sort", "group", "join", "streaming", "mrjob", "cat", "convert", "demo"]
COMMANDS += ["schema", "shuffle", "diff"]
CODECS = ["default", "gzip", "bzip2", "snappy", "lz4", "zstd"]
MODES = [("none", None), *((compression, codec) for compression in ("record", "block") for codec in CODECS)]
ROWS = [(f"key {number % 7}", number) for number in range(12)] + [("tab\tline\nslash\\ é", -1)]
TYPES = {"n": int, "price": Decimal, "day": date, "note": str, "city": str}
TABLE = [
    (1, Decimal("0.10"), date(2024, 2, 29), 'a "b",\nc', "Oslo"),
    (-(2**63), Decimal("-12345.67"), date(1969, 12, 31), "=1+1", "São Paulo"),
    (None, None, None, "é", "a/b=c"),
]
VERSIONS = [(1, "3.10"), (2, "3.11")]
KEYS = [
    *[(None,), (0, -1, 2**70, -(10**50)), (1.5, Decimal("0.1"), Decimal("-1e-60"), float("inf"))],
    *[("", "é\0\1", b"\0\xff"), (date(1, 1, 1), datetime(2020, 2, 29, 1, 2, 3, 4), datetime(1969, 1, 1, tzinfo=UTC))],
    (("a", (1,)), desc("b"), desc((2.5, None))),
]


def parameters(function):
    try:
        signature = inspect.signature(function)
    except ValueError:
        return []
    return [
        f"{one.name} {one.kind.name}" + ("" if one.default is one.empty else f" {one.default!r}")
        for one in signature.parameters.values()
    ]


def interface():
    """Each public name and method with its parameters, and each command with its flags."""
    found = {}
    for package in PACKAGES:
        for name in (module := import_module(package)).__all__:
            found[f"{package}.{name}"] = parameters(thing := getattr(module, name))
            is_ours = inspect.isclass(thing) and not issubclass(thing, BaseException)
            for attribute in (one for one in dir(thing) if is_ours and not one.startswith("_")):
                member = getattr(thing, attribute)
                found[f"{package}.{name}.{attribute}"] = parameters(member) if callable(member) else []
    for command in COMMANDS:
        shown = subprocess.check_output([sys.executable, "-m", "mrcore", command, "--help"], text=True)
        found[f"mrcore {command}"] = sorted(set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", shown)))
    return found


def write_folders(folder):
    job = Job(columns=["k", "n"], group_by="k")
    job.run(ROWS, folder / "hashed", reducers=3)
    job.run(ROWS, folder / "gzipped", format=hadoop.TsvOutput("gzip"))
    job.run(ROWS, folder / "sequence", format=hadoop.SequenceFileOutput("Text", "IntWritable"))


def write_tables(folder):
    job = Job(columns=TYPES)
    for suffix in "csv", "jsonl", "parquet":
        job.write(TABLE, folder / f"table.{suffix}")
        job.run(TABLE, folder / f"by-city-{suffix}", format=suffix, partition_by="city")


def write_text_folders(folder):
    Job(columns={"n": int, "version": str}).run(VERSIONS, folder / "by-version", format="csv", partition_by="version")


def pin(folder):
    folder.mkdir()
    lines = (f"{json.dumps(name)}: {json.dumps(details)}" for name, details in interface().items())
    (folder / "interface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    encoded = map(mrcore.encode_key, KEYS)
    (folder / "keys.txt").write_text("".join(f"{key.hex()} {mrcore.partition_of(key, 1000)}\n" for key in encoded))
    write_folders(folder)
    write_tables(folder)
    write_text_folders(folder)
    for compression, codec in MODES:
        path = folder / f"{compression}-{codec}.seq"
        with hadoop.Writer(path, "Text", "IntWritable", compression=compression, codec=codec) as writer:
            for row in ROWS:
                writer.write(*row)


if __name__ == "__main__":
    pin(Path(mrcore.__version__))
