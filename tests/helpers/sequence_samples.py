"""Records for the SequenceFile tests, and ways to read them back."""

import io
import math
import random
import struct
import sys

from mrcore._formats.base import Conventions, Sizing
from mrcore._io.codecs import CODECS
from mrcore._io.files import open_input
from mrcore._native.rows.expressions import InputColumn
from mrcore._native.rows.py_rows import SourceRecords
from mrcore.hadoop import Writable, Writer
from mrcore.hadoop._records import locating_faults

MODES = [("none", None), *((compression, codec) for compression in ("record", "block") for codec in CODECS)]
VISIT = Writable(
    "HadoopOracle$Visit",
    {
        "page": "UTF",
        "is_new": "Boolean",
        "rating": "Byte",
        "port": "Short",
        "user": "Int",
        "time": "Long",
        "step": "VLong",
        "seconds": "Float",
        "share": "Double",
        "note": "Text",
        "token": "Bytes",
    },
)
BITS = {"Byte": 8, "Short": 16, "Int": 32, "Long": 64, "VInt": 32, "VLong": 64}
TYPES = ["Text", "Bytes", "Boolean", "Float", "Double", "Null", *BITS]


def sample(type, rng):
    type = type.removesuffix("Writable")
    if type in BITS:
        limit = 1 << rng.choice([BITS[type], rng.randint(1, BITS[type])]) - 1
        return rng.choice([-limit, limit - 1, -112, -113, 127, rng.randrange(-limit, limit)])
    if type in ("Float", "Double"):
        real = rng.choice([0.0, -0.0, math.inf, 1e-40, rng.uniform(-9, 9) * 10 ** rng.randint(-9, 20)])
        return struct.unpack("f", struct.pack("f", real))[0] if type == "Float" else real
    if type in ("Text", "UTF"):
        return "".join(
            rng.choices(rng.choice(["ab", 'ab\0\1\t\n\\"é€\uffff😀\U0010ffff']), k=rng.choice([0, 3, 17, 130]))
        )
    return {"Bytes": rng.randbytes(rng.choice([0, 5, 300])), "Boolean": rng.random() < 0.5, "Null": None}[type]


def visits(count, seed=1):
    rng = random.Random(seed)
    return [(sample("Text", rng), tuple(sample(type, rng) for type in VISIT.fields.values())) for _ in range(count)]


def write(path, records, key="Text", value="Text", **options):
    with Writer(path, key, value, **options) as writer:
        for record in records:
            writer.write(*record)
    return path


def rows_by_split(format, path, size):
    """A list of rows for each split, when splits are about `size` bytes."""
    with open_input(str(path)) as file:
        table = format._open(file, [], Conventions())
        return [rows_of(split) for split in table.splits(Sizing(10**9, size, size))]


def rows_of(split):
    with locating_faults(split), split.open(split.schema.names) as source:
        return list(SourceRecords(source, [InputColumn("", n) for n in range(len(split.schema.names))], tuple, False))


def pipe_in(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    return "-"
