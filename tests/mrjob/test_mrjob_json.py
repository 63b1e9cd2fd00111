"""The native JSON protocol against the `json` module."""

import collections
import enum
import json
import random

import pytest

from mrcore._native.base.memory import Buffer
from mrcore._native.mrjob.task_loops import PairWriter, drain, read_pairs

Point = collections.namedtuple("Point", "x y")
SCALARS = [
    *(None, True, False, 0, -1, 10**18 - 1, 10**18, 2**63 - 1, -(2**63), 2**63, -(10**40), enum.IntEnum("E", "a").a),
    *(0.0, -0.0, 1e16, 1e-7, 0.1, float("inf"), float("nan"), Point(1, 2)),
    *("", "plain", 'q"', "\\", "\t\n\0", "\x7f", "é", "😀", "\ud800", "1"),
]


def random_value(rng, depth):
    kind = rng.randrange(6 if depth else 1)
    items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4) if kind > 2 else 0)]
    if kind == 5:
        return {rng.choice(["a", "é", "", 1, None]): item for item in items}
    return rng.choice(SCALARS) if kind < 3 else items if kind == 3 else tuple(items)


def written(pairs):
    out = Buffer()
    writer = PairWriter(out, 1 << 30, None, None, "StandardJSONProtocol")
    for pair in pairs:
        writer.write_line(*pair)
    return drain(out)


def attempt(function):
    try:
        return repr(function())
    except (ValueError, TypeError) as error:
        return type(error)


@pytest.mark.parametrize("seed", range(5))
def test_bytes_and_values_are_those_of_json(seed):
    rng = random.Random(seed)
    pairs = [(random_value(rng, 2), random_value(rng, 3)) for _ in range(1000)]
    text = written(pairs)
    assert text.decode() == "".join(f"{json.dumps(key)}\t{json.dumps(value)}\n" for key, value in pairs)
    size = rng.randint(1, 200)
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    expected = [tuple(json.loads(json.dumps(item)) for item in pair) for pair in pairs]
    assert repr(list(read_pairs(pieces, None, "StandardJSONProtocol"))) == repr(expected)


def test_what_json_cannot_write_gets_its_error():
    circular = []
    circular.append(circular)
    for value in circular, b"bytes", [{1, 2}], {(1, 2): 3}:
        assert attempt(lambda: written([(1, value)])) is attempt(lambda: json.dumps(value))  # noqa: B023


def test_any_text_reads_as_json_reads_it():
    rng = random.Random(0)
    tokens = [
        *(bytes([byte]) for byte in b'0019-.e"""\\ \t[],a\xff\x01'),
        b"null",
        "é".encode(),
        b"9" * 18,
        b"\xef\xbb\xbf",
    ]
    for _ in range(20_000):
        text = b"".join(rng.choices(tokens, k=rng.randint(0, 4)))
        ours = attempt(lambda: next(read_pairs([text + b"\n"], None, "StandardJSONValueProtocol"))[1])  # noqa: B023
        assert ours == attempt(lambda: json.loads(text.decode())), text  # noqa: B023
