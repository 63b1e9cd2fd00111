"""Records come back as pickle would give them, though most are written natively."""

import enum
import pickle
import random
from collections import OrderedDict, namedtuple
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import mrcore
from mrcore._native.values import pickling

Point = namedtuple("Point", "x y")
Kind = enum.Enum("Kind", "A B")
PARIS = ZoneInfo("Europe/Paris")


@dataclass
class Open:
    first: object
    second: object = None


@dataclass(frozen=True, slots=True)
class Sealed:
    first: object
    second: object = None


@dataclass(slots=True)
class Partial:
    first: object
    unset: object = field(init=False, compare=False, repr=False)


@dataclass
class Forgetful:
    first: object

    def __getstate__(self):
        return {"first": "forgotten"}


ZONES = [UTC, PARIS, timezone(timedelta(hours=-3)), timezone(timedelta(hours=1), "CET"), timezone(timedelta(0, 1, 5))]
TIMES = [datetime(2017, 10, 29, 2, 30, 0, 7, zone, fold=fold) for zone in [None, *ZONES] for fold in (0, 1)]
NATIVE = [None, True, 1, 2.5, "é", b"", Decimal("1.50"), Kind.B, UUID(int=9), *TIMES[:-2]]
OTHERS = [10**50, {1}, timedelta(1), OrderedDict(a=1), Partial(1), Forgetful(1), pd.Timestamp(1), *TIMES[-2:]]


def record(chance, leaves, depth=0):
    if depth == 3 or chance.random() < 0.3:
        return chance.choice(leaves)
    a, b = record(chance, leaves, depth + 1), record(chance, leaves, depth + 1)
    return chance.choice([(a, b), [a, b], {"b": a, "a": b}, {1: a, (2,): b}, Point(a, b), Open(a, b), Sealed(a, b)])


def through_sorted(records, **options):
    return list(mrcore.sorted(records, key=lambda _: 0, **options))


def through_shuffle(records, **options):
    with mrcore.Shuffle(**options) as shuffle:
        shuffle.extend(enumerate(records))
        return [value for _, value in shuffle.partition(0)]


@pytest.mark.parametrize("through", [through_sorted, through_shuffle])
def test_records_equal_their_pickles(through, resources):
    chance = random.Random(1)
    records = [record(chance, NATIVE + OTHERS * (number % 2)) for number in range(2000)]
    assert list(map(repr, through(records, **resources))) == list(map(repr, pickle.loads(pickle.dumps(records))))


def test_usual_records_are_not_pickled(monkeypatch):
    @dataclass
    class Local:
        first: object

    monkeypatch.delattr(pickling, "dump_value")
    chance = random.Random(2)
    records = [Local(record(chance, NATIVE)) for _ in range(500)]
    assert through_sorted(records) == records


@pytest.mark.parametrize("through", [through_sorted, through_shuffle])
def test_what_a_record_holds_twice_is_still_one_object(through):
    shared, loop = [1], Open(0)
    loop.second = {"back": loop}
    twice, looped, many = through([{"a": shared, "b": shared}, loop, ["x" * 100_000] * 100_000], memory="1M")
    assert twice["a"] is twice["b"] and looped.second["back"] is looped and many[0] is many[-1]


def test_dicts_may_have_any_number_of_different_keys():
    records = [{f"key {number}": Open(number), "at": TIMES[4]} for number in range(10_000)] + [Sealed(Kind.A)]
    assert through_sorted(records) == records


def test_an_attribute_that_is_no_field_is_kept():
    (value := Open(1)).later = 2
    assert vars(through_sorted([value])[0]) == {"first": 1, "second": None, "later": 2}


def test_pandas_durations_are_ordered_to_the_nanosecond():
    spans = [pd.Timedelta(1001), timedelta(microseconds=1), pd.Timedelta(-1), pd.Timedelta(999), timedelta()]
    assert list(mrcore.sorted(spans)) == sorted(spans)
