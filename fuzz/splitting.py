"""The check that the fuzzers of text share: no kernel and no cut into splits may change what is read."""

import io
import sys
from unittest import mock

from mrcore._formats.base import Sizing
from mrcore._native.base import cpu


def read_every_way(read, data, path, rng):
    """Returns what `read` gives for a pipe, once it has given the same for a file in splits on each kernel."""
    path.write_bytes(data)
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))):
        expected = read("-")
    before = cpu.name()
    try:
        for kernel in cpu.available():
            cpu.select(kernel)
            step = max(len(data) // rng.choice([1, 2, 7]), 1)
            with mock.patch.object(Sizing, "offsets", lambda _, start, end, step=step: [*range(start, end, step), end]):
                found = read(path)
            assert repr(found) == repr(expected), (kernel, step, data[:500], repr(found)[:200], repr(expected)[:200])
    finally:
        cpu.select(before)
    return expected
