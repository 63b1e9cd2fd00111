"""Seeded values of every kind that a key may hold, and their order in plain Python."""

import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

from mrcore import desc


def number(chance):
    return chance.choice(
        [
            chance.randint(-3, 3),
            chance.random() < 0.5,
            chance.choice([1, -1]) * (2 ** chance.choice([7, 31, 53, 63, 64, 126, 127, 300]) + chance.randint(-1, 1)),
            chance.randint(-8, 8) / 4,
            chance.choice([0.1, -0.0, 2.0**53, 1e300, -1e-300, 5e-324, math.inf, -math.inf, math.nan]),
            chance.uniform(-1, 1) * 10 ** chance.randint(-20, 40),
            Decimal(chance.randint(-300, 300)).scaleb(chance.randint(-3, 1)),
            Decimal(chance.getrandbits(chance.choice([60, 120, 200]))).scaleb(chance.randint(-70, 5)),
            Decimal(chance.choice(["0.1", "1.00", "-0", "1E+30", "Infinity", "NaN"])),
            Decimal(0.1),  # noqa: RUF032
        ]
    )


def text(chance):
    return "".join(chance.choices(["", "a", "b", "\0", "\1", "\x7f", "é", "\ud800", "\uffff", "😀", "prefix" * 5], k=3))


def moment(chance):
    return datetime(2017, 1, 1) + timedelta(days=chance.choice([0, 1, -20_000]), microseconds=chance.randint(-2, 2))


def instant(chance):
    return moment(chance).replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=chance.randint(-2, 2))))


def data(chance):
    return bytes(chance.choices([0, 1, 2, 97, 255], k=chance.randrange(4)))


def day(chance):
    return date.fromordinal(chance.choice([1, 719162, 719163, 736330, 3652059]))


def span(chance):
    return chance.choice([timedelta.min, timedelta.max, timedelta(*(chance.randint(-1, 1) for _ in range(3)))])


def clock(chance):
    return time(chance.choice([0, 1, 23]), chance.choice([0, 59]), microsecond=chance.randrange(2))


def zoned_clock(chance):
    return clock(chance).replace(tzinfo=timezone(timedelta(hours=chance.choice([-23, -1, 0, 1, 23]))))


def identifier(chance):
    return UUID(int=chance.choice([0, 1, 255, 2**127, 2**128 - 1, chance.getrandbits(128)]))


def key_maker(chance, depth=0):
    """A function that makes keys of one random shape, so that any two can be compared."""
    shape = chance.random()
    if shape < 0.2:
        inner = key_maker(chance, depth + 1)
        return lambda: desc(inner())
    if shape < 0.6 and depth < 3:
        parts = [key_maker(chance, depth + 1) for _ in range(chance.randint(1, 3))]
        kind = chance.choice([tuple, tuple, list])
        return lambda: kind(part() for part in parts[: chance.choice([None, None, -1])])
    kind = chance.choice([number, text] * 3 + [moment, instant, data, day, span, clock, zoned_clock, identifier])
    return lambda: None if chance.random() < 0.05 else kind(chance)


class Reversed:
    def __init__(self, rank):
        self.rank = rank

    def __eq__(self, other):
        return self.rank == other.rank

    def __lt__(self, other):
        return other.rank < self.rank


def rank(key):
    """The key as the builtin can sort it: None first, and NaN after all numbers."""
    if isinstance(key, desc):
        return Reversed(rank(key.value))
    if isinstance(key, tuple | list):
        return tuple(map(rank, key))
    if isinstance(key, int | float | Decimal):
        if key != key:
            return (2,)
        return 1, float(key) if key in (math.inf, -math.inf) else Fraction(key)
    return (0,) if key is None else (1, key)
