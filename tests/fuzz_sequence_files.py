"""Feeds damaged SequenceFiles to the readers: `python tests/fuzz_sequence_files.py SECONDS [FIRST_SEED]`.

Any outcome but records or an InputError is a fault. It is most telling in a sanitized build.
"""

import contextlib
import io
import random
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from unittest import mock

from sequence_samples import MODES, TYPES, VISIT, rows_by_split, sample, write

from mrcore import InputError
from mrcore._cli import cat
from mrcore._formats.codecs import CODECS
from mrcore.hadoop import KeyValueText, SequenceFile, Writable

JUNK = [
    b"",
    b"\0",
    b"\xff" * 4,
    b"\x7f\xff\xff\xff",
    b"\x80",
    b"\x88",
    b"\x8f",
    b"\xc0\x80",
    b"\xed\xa0",
    b"\xf0",
    b"\r",
]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at, junk = rng.randint(0, len(data)), rng.choice([*JUNK, rng.randbytes(1), rng.randbytes(4)])
        data[at : at + rng.choice([len(junk), len(junk), 1, 0, len(data)])] = junk
    return bytes(data)


def try_seed(seed, path):
    rng = random.Random(seed)
    compression, codec = rng.choice(MODES)
    key, value = rng.choice(TYPES), Writable("a.B", rng.sample(sorted(VISIT.fields.items()), rng.randint(1, 5)))
    records = [
        (sample(key, rng), [sample(type, rng) for type in value.fields.values()])
        for _ in range(rng.choice([1, 3, 20, 600 if compression != "record" else 5]))
    ]
    with contextlib.ExitStack() as stack:
        if inside := codec and rng.random() < 0.6:
            # Damage under the checksum, or little would reach the decoder.
            compress = CODECS[codec].compress
            stack.enter_context(
                mock.patch.object(
                    CODECS[codec], "compress", lambda raw: compress(damaged(raw, rng) if rng.random() < 0.3 else raw)
                )
            )
        data = write(io.BytesIO(), records, key, value, compression=compression, codec=codec).getvalue()
    path.write_bytes(data if inside else damaged(data, rng))
    for format in SequenceFile(writables=value), KeyValueText(columns={"key": bytes, "value": bytes}):
        with contextlib.suppress(InputError):
            rows_by_split(format, path, rng.choice([500, 10**9]))
    with (
        contextlib.suppress(InputError),
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
        mock.patch.object(cat, "DONATION_WRITABLE", value),
    ):
        cat.main([str(path), "--format", rng.choice(["text", "jsonl"])])


def main(seconds, first_seed=0):
    deadline = time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as folder:
        for seed in count(first_seed):
            print(f"\rseed {seed}", end="", file=sys.stderr, flush=True)
            try_seed(seed, Path(folder, "fuzzed"))
            if time.monotonic() > deadline:
                break
    print(f"\n{seed - first_seed + 1} files, no fault", file=sys.stderr)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
