"""sorted, groupby and merge against the builtin and itertools."""

import enum
import gc
import heapq
import itertools
import os
import random
from collections import namedtuple
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from operator import itemgetter
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from random_values import key_maker, rank

import mrcore
from mrcore import desc

Point = namedtuple("Point", "x y")


@dataclass
class Box:
    size: int


class Colour(enum.IntEnum):
    RED = 1


def keyed_records(seed, count=1500):
    make = key_maker(random.Random(seed))
    return [(make(), number) for number in range(count)]


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(("memory", "threads"), [(None, 1), ("64K", 2)])
def test_order_and_stability_equal_the_builtins(seed, memory, threads):
    records, reverse = keyed_records(seed), seed % 3 == 0
    expected = sorted(records, key=lambda record: rank(record[0]), reverse=reverse)
    options = {"reverse": reverse, "memory": memory, "threads": threads}
    assert repr(list(mrcore.sorted(records, key=itemgetter(0), **options))) == repr(expected)
    assert repr(list(mrcore.sorted((key for key, _ in records), **options))) == repr([key for key, _ in expected])


@pytest.mark.parametrize("seed", range(100, 115))
@pytest.mark.parametrize("memory", [None, "64K"])
def test_groups_equal_itertools(seed, memory):
    make = key_maker(random.Random(-seed))
    records = [(key, make(), number) for key, number in keyed_records(seed)]
    ordered = sorted(records, key=lambda record: rank(record[:2]))
    groups = [list(group) for _, group in itertools.groupby(ordered, lambda record: rank(record[0]))]
    found = mrcore.groupby(records, key=itemgetter(0), order=itemgetter(1), memory=memory)
    assert repr([(key, list(group)) for key, group in found]) == repr([(group[0][0], group) for group in groups])


def test_records_come_back_as_the_same_types(resources):
    class Local(tuple):
        pass

    zoned = datetime(2017, 10, 29, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Paris"))
    values = [Point(1, 2.0), Box(3), {"a": [1]}, Local((1,)), Colour.RED, np.float32(1.5), zoned, bytearray(b"x")]
    values += [Decimal("1.50"), True, (), ((), (None,)), 10**50, {1}, "", b""]
    found = list(mrcore.sorted(values * 100, key=lambda _: 0, **resources))
    assert found == values * 100
    assert list(map(type, found)) == list(map(type, values * 100))


def test_numpy_scalars_and_subclasses_sort_by_value():
    values = [np.int64(3), 2.5, np.float32(0.1), 0.1, np.uint64(2**64 - 1), np.bool_(True), Colour.RED, 2**64]
    found = list(mrcore.sorted(values))
    assert repr(found) == repr([values[place] for place in (3, 2, 5, 6, 1, 0, 4, 7)])


@pytest.mark.parametrize("key", [{1: 1}, {1}, Box(1), 1j, ("a", desc([{1}]))])
def test_another_type_of_key_is_named(key):
    with pytest.raises(TypeError, match=r"a key cannot hold a (dict|set|Box|complex)"):
        mrcore.sorted([key])


def test_a_group_may_be_left_early_and_ends_with_its_turn(resources):
    groups = mrcore.groupby(range(30_000), key=lambda n: n % 3, order=desc, **resources)
    firsts = [(key, next(group), group) for key, group in groups]
    assert [(key, first, list(group)) for key, first, group in firsts] == [(n, 29_997 + n, []) for n in range(3)]


def test_a_group_outlives_the_iterator_it_came_from():
    key, group = next(mrcore.groupby(range(20_000), key=lambda _: "all", memory="64K"))
    assert (key, list(group)) == ("all", list(range(20_000)))


@pytest.mark.parametrize("ending", [lambda it: it.close(), list, lambda it: None])
@pytest.mark.parametrize("function", [mrcore.sorted, mrcore.groupby])
def test_spills_go_with_the_iterator(function, ending, tmp_path):
    gc.collect()
    before = os.listdir("/dev/fd")
    iterator = function(range(20_000), memory="64K", tmp=tmp_path)
    next(iterator)
    assert iterator.spills > 1
    assert len(os.listdir("/dev/fd")) > len(before)
    assert not os.listdir(tmp_path)
    if ending(iterator) is None and next(iterator, None) is not None:
        del iterator
    assert os.listdir("/dev/fd") == before


def test_an_error_in_the_input_arrives_and_frees_the_spills():
    gc.collect()
    before = os.listdir("/dev/fd")
    with pytest.raises(ZeroDivisionError):
        mrcore.sorted((1 / n for n in range(30_000, -1, -1)), memory="64K")
    assert os.listdir("/dev/fd") == before


@pytest.mark.parametrize("reverse", [False, True])
def test_merge_is_stable(reverse):
    inputs = [sorted(((n * n % 7, name) for n in range(50)), key=itemgetter(0), reverse=reverse) for name in "ba"]
    found = mrcore.merge(*inputs, [], key=itemgetter(0), reverse=reverse)
    assert list(found) == list(heapq.merge(*inputs, key=itemgetter(0), reverse=reverse))


def test_any_budget_but_none_at_all_will_do():
    assert list(mrcore.sorted(range(5000, 0, -1), memory=1)) == list(range(1, 5001))
    with pytest.raises(mrcore.JobError, match="budget"):
        mrcore.sorted([], memory=0)


def test_merge_names_an_input_that_is_out_of_order():
    with pytest.raises(mrcore.InputError, match="input 2 is out of order at record 3: 4"):
        list(mrcore.merge([None, 1], [2, 5, 4]))


def test_whole_numbers_of_every_size_come_back():
    numbers = [sign * (2**bits + step) for bits in range(70) for step in (-1, 0, 1) for sign in (1, -1)]
    items = [(-place, number) for place, number in enumerate(numbers)]
    assert list(mrcore.sorted(items, key=lambda item: item[0])) == items[::-1]
