import os
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import groupby

import pytest
from random_values import key_maker, rank

from mrcore import Shuffle, SpillError, desc, encode_key, partition_of


def random_pairs(seed, count=3000):
    chance = random.Random(seed)
    natural, order = key_maker(chance), key_maker(chance)
    return [((natural(), order()), number) for number in range(count)]


def in_order(pairs):
    return sorted(pairs, key=lambda pair: rank(pair[0]))


def everything(shuffle):
    return [pair for number in range(shuffle.partitions) for pair in shuffle.partition(number)]


@pytest.mark.parametrize("seed", range(5))
def test_partitions_and_groups(seed, resources):
    pairs = random_pairs(seed)
    with Shuffle(partitions=3, group_fields=1, **resources) as shuffle:
        shuffle.add(*pairs[0])
        shuffle.extend(pairs[1:])
        for number in range(3):
            expected = in_order(pair for pair in pairs if partition_of(encode_key(pair[0]), 3, 1) == number)
            assert repr(list(shuffle.partition(number))) == repr(expected)
            groups = [list(group) for _, group in groupby(expected, lambda pair: rank(pair[0][0]))]
            found = [(key, list(group)) for key, group in shuffle.groups(number)]
            assert repr(found) == repr([(group[0][0][:1], group) for group in groups])


def test_a_scalar_key_stays_a_scalar():
    with Shuffle() as shuffle:
        shuffle.extend([(2.0, "a"), (1, "b"), (Decimal("2.00"), "c")])
        assert repr([(key, list(pairs)) for key, pairs in shuffle.groups(0)]) == repr(
            [(1, [(1, "b")]), (2.0, [(2.0, "a"), (Decimal("2.00"), "c")])]
        )


def test_total_order_is_balanced(resources):
    pairs = [((n**3, desc(n % 5)), n) for n in range(20_000)]
    with Shuffle(4, 1, total_order=True, **resources) as shuffle:
        shuffle.extend(reversed(pairs))
        assert everything(shuffle) == pairs
        assert all(4700 < sum(1 for _ in shuffle.partition(number)) < 5300 for number in range(4))


@pytest.mark.parametrize("choice", [{"split_keys": [10, 20]}, {"partitioner": lambda key: min(key[0] // 10, 2)}])
def test_a_users_own_placement(choice):
    with Shuffle(3, 1, **choice) as shuffle:
        shuffle.extend(((n, "x"), None) for n in range(40))
        found = [[key[0] for key, _ in shuffle.partition(number)] for number in range(3)]
    assert found == [list(range(10)), list(range(10, 20)), list(range(20, 40))]


def test_a_partition_out_of_range_is_refused():
    with Shuffle(2, partitioner=lambda key: -1) as shuffle, pytest.raises(ValueError, match="gave -1"):
        shuffle.add("a", 1)


def test_a_combiner_may_run_any_number_of_times(resources):
    words = [f"w{n * n % 101}" for n in range(30_000)]
    with Shuffle(2, combine=lambda word, ones: None if word == "w1" else sum(ones), **resources) as shuffle:
        shuffle.extend((word, 1) for word in words)
        found = {word: sum(n for _, n in pairs) for number in range(2) for word, pairs in shuffle.groups(number)}
        assert len(everything(shuffle)) < len(words) / 2
    assert found == Counter(word for word in words if word != "w1")


def test_raw_bytes_stay_as_they_are(resources):
    chance = random.Random(1)
    pairs = [(bytes(chance.choices(b"\0\1\xff", k=chance.randrange(6))), chance.randbytes(3)) for _ in range(9000)]
    with Shuffle(raw=True, **resources) as shuffle:
        shuffle.extend(pairs)
        assert everything(shuffle) == sorted(pairs, key=lambda pair: pair[0])
        assert [key for key, _ in shuffle.groups(0)] == sorted({key for key, _ in pairs})


def test_blocks_from_another_process_are_merged():
    program = """if True:
        import pickle, sys, mrcore
        with mrcore.Shuffle(2, 1, memory="64K") as shuffle:
            shuffle.extend(((n % 50, n % 7), (sys.argv[1], n)) for n in range(5000))
            pickle.dump(list(shuffle.blocks(1, size=1000)), sys.stdout.buffer)
    """
    import pickle

    with Shuffle(group_fields=1) as shuffle:
        for name in "ba":
            environment = os.environ | {"PYTHONHASHSEED": str(ord(name))}
            for block in pickle.loads(subprocess.check_output([sys.executable, "-c", program, name], env=environment)):
                shuffle.add_block(block)
        found = everything(shuffle)
    kept = [n for n in range(5000) if partition_of(encode_key(n % 50), 2) == 1]
    assert found == in_order(((n % 50, n % 7), (name, n)) for name in "ba" for n in kept)


def test_a_damaged_block_is_refused():
    with Shuffle() as source, Shuffle() as target, Shuffle(raw=True) as raw:
        source.add("a", 1)
        (block,) = source.blocks(0)
        for place in range(len(block)):
            for damaged in block[:place], block[:place] + bytes([block[place] ^ 1]) + block[place + 1 :]:
                with pytest.raises(SpillError):
                    target.add_block(damaged)
        with pytest.raises(SpillError, match="raw"):
            raw.add_block(block)


def test_misuse_is_an_error_and_never_a_short_answer():
    with Shuffle(memory="64K") as shuffle:
        shuffle.extend((n, n) for n in range(9000))
        with pytest.raises(TypeError, match="set"):
            shuffle.add({1}, 1)
        pairs = shuffle.partition(0)
        assert len(everything(shuffle)) == 9000
        with pytest.raises(ValueError, match="once a partition has been read"):
            shuffle.add(1, 1)
        with pytest.raises(IndexError):
            shuffle.partition(1)
    with pytest.raises(ValueError, match="closed"):
        next(pairs)


def test_threads_may_add_at_once():
    with Shuffle(memory="64K") as shuffle, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda start: [shuffle.add(n, [n]) for n in range(start, 12_000, 4)], range(4)))
        assert everything(shuffle) == [(n, [n]) for n in range(12_000)]
