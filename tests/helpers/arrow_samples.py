"""Seeded Arrow columns of every supported type."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

pa = pytest.importorskip("pyarrow")

WORDS = ["", "a", "a\0", "\1b", "twelve bytes", "thirteen byte", "größer", "日本語のテキスト", "🙂", "long " * 40]


def whole(bits, signed=True):
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return lambda rng: rng.choice([low, high, 0, 1, rng.randint(low, high)])


def decimal(digits, places):
    return lambda rng: Decimal(f"{rng.choice([1, -1]) * rng.randrange(10 ** rng.randint(1, digits))}E-{places}")


def text(rng):
    return rng.choice(WORDS) + rng.choice(WORDS)


def binary(rng):
    return rng.randbytes(rng.choice([0, 1, 12, 13, 70]))


def day(rng):
    return rng.choice([date.min, date.max, date(1970, 1, 1) + timedelta(rng.randint(-30000, 30000))])


def real(rng):
    return rng.choice([0.0, float("inf"), -float("inf"), rng.randint(-1000, 1000) / 8])


def ticks(per_second):
    return lambda rng: rng.randint(-(2**32) * per_second, 2**32 * per_second)


UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
MAKERS = {
    pa.null(): lambda rng: None,
    pa.bool_(): lambda rng: rng.random() < 0.5,
    **{pa.type_for_alias(f"int{bits}"): whole(bits) for bits in (8, 16, 32, 64)},
    **{pa.type_for_alias(f"uint{bits}"): whole(bits, signed=False) for bits in (8, 16, 32, 64)},
    **dict.fromkeys([pa.float16(), pa.float32(), pa.float64()], real),
    pa.decimal32(9, 2): decimal(9, 2),
    pa.decimal64(18, 0): decimal(18, 0),
    pa.decimal128(38, 10): decimal(38, 10),
    pa.decimal256(60, 38): decimal(38, 38),
    **dict.fromkeys([pa.string(), pa.large_string(), pa.string_view()], text),
    **dict.fromkeys([pa.binary(), pa.large_binary(), pa.binary_view()], binary),
    pa.binary(5): lambda rng: rng.randbytes(4) + b"\0",
    **dict.fromkeys([pa.date32(), pa.date64()], day),
    **{pa.timestamp(unit): ticks(count) for unit, count in UNITS.items()},
    **{pa.timestamp("us", zone): ticks(10**6) for zone in ("UTC", "-03:30", "Europe/Amsterdam")},
    pa.timestamp("ns", "America/New_York"): ticks(10**9),
    pa.time32("ms"): lambda rng: rng.randrange(86_400_000),
    pa.time64("ns"): lambda rng: rng.randrange(86_400 * 10**9),
    pa.duration("us"): ticks(10**6),
    pa.dictionary(pa.int8(), pa.string()): text,
    pa.dictionary(pa.uint32(), pa.int64()): whole(64),
    pa.uuid(): lambda rng: rng.randbytes(16),
}


def column(type, rows, seed=0):
    rng = random.Random(seed)
    values = [None if rng.random() < 0.15 else MAKERS[type](rng) for _ in range(rows)]
    if pa.types.is_dictionary(type):
        return pa.array(values, type.value_type).dictionary_encode().cast(type)
    return pa.array(values, type)


def comparable(array):
    """Python values that are equal, and in order, just where the column's are."""
    array = pa.chunked_array(array.chunks if hasattr(array, "chunks") else [array], array.type)
    if pa.types.is_temporal(array.type) and not pa.types.is_date(array.type):
        array = array.cast(pa.int32() if array.type.bit_width == 32 else pa.int64())
    return array.to_pylist()


def none_first(value):
    return value is not None, value
