"""Batches into a Shuffle and out of it, against the same pairs added one by one."""

from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest
from arrow_samples import MAKERS, column, comparable, none_first, pa

from mrcore import InputError, OutputError, Shuffle, desc, encode_key

RNG = np.random.default_rng(5)
READINGS = {
    "zone": RNG.integers(0, 50, 30_000).astype("U2"),
    "value": RNG.integers(-40, 40, 30_000) / 4,
    "n": np.arange(30_000, dtype=np.int32),
}
PAIRS = [((zone, desc(value)), n) for zone, value, n in zip(*(a.tolist() for a in READINGS.values()), strict=True)]


def part(start, stop):
    return {name: array[start:stop] for name, array in READINGS.items()}


def contents(shuffle):
    return [repr(list(shuffle.partition(number))) for number in range(shuffle.partitions)]


@pytest.mark.parametrize(
    "options",
    [{}, {"split_keys": ["2", "4"]}, {"partitioner": lambda key: int(key[0]) % 3}],
    ids=["hash", "range", "function"],
)
def test_batches_mix_with_pairs(options, resources):
    with Shuffle(3, 1, **options) as plain, Shuffle(3, 1, **options, **resources) as mixed:
        plain.extend(PAIRS)
        mixed.extend(PAIRS[:100])
        mixed.add_batches(part(100, 20_000), ["zone", desc("value")], "n")
        mixed.extend(PAIRS[20_000:21_000])
        mixed.add_batches(pa.table(part(21_000, None)).to_batches(700), [0, desc(1)], 2)
        assert contents(mixed) == contents(plain)
        for number in range(3):
            rows = [(zone, value.value, n) for (zone, value), n in plain.partition(number)]
            assert [tuple(row.values()) for row in pa.table(mixed.to_arrow(number)).to_pylist()] == rows
            assert list(zip(*mixed.to_numpy(number).values(), strict=True)) == rows


def test_a_total_order_is_balanced_and_repeatable(resources):
    def sizes_and_values(**options):
        with Shuffle(4, total_order=True, **options) as shuffle:
            shuffle.add_batches(READINGS, ["value", "zone"], "n")
            parts = [shuffle.to_numpy(number)["n"] for number in range(4)]
        return list(map(len, parts)), np.concatenate(parts).tolist()

    sizes, values = sizes_and_values(**resources)
    assert values == np.lexsort([READINGS["zone"], READINGS["value"]]).tolist()
    assert min(sizes) > 6000 and sizes == sizes_and_values()[0]


def test_every_type_is_kept_as_key_and_as_value():
    for type in MAKERS:
        table = pa.table({"key": column(type, 300), "value": column(type, 300, 1)})
        with Shuffle() as shuffle:
            shuffle.add_batches(table, desc("key"))
            result = pa.table(shuffle.to_arrow(0))
        pairs = zip(*map(comparable, table.columns), strict=True)
        assert result.schema == table.schema
        assert list(zip(*map(comparable, result.columns), strict=True)) == sorted(
            pairs, key=lambda pair: none_first(pair[0]), reverse=True
        )


@pytest.mark.parametrize(
    ("key", "value", "pair"),
    [
        ("a", None, (1, ("x", 2.0))),
        (["a"], "b", ((1,), "x")),
        (desc("c"), ["b"], (desc(2.0), ("x",))),
        (["a", "b", "c"], None, ((1, "x", 2.0), None)),
    ],
)
def test_the_shape_of_a_pair(key, value, pair):
    with Shuffle() as shuffle:
        shuffle.add_batches(pa.table({"a": [1], "b": ["x"], "c": [2.0]}), key, value)
        assert repr(list(shuffle.partition(0))) == repr([pair])


def test_keys_alone_have_no_value_column_until_a_value_is_added():
    with Shuffle() as keys, Shuffle() as mixed:
        for shuffle in (keys, mixed):
            shuffle.add_batches(np.array([2, 1]), 0)
            shuffle.add_batches([], 0)
        mixed.add(3, "three")
        assert pa.table(keys.to_arrow(0, ["n"])).to_pydict() == {"n": [1, 2]}
        assert pa.table(mixed.to_arrow(0)).to_pydict() == {"column0": [1, 2, 3], "value": [None, None, "three"]}


def test_a_combiner_may_outgrow_the_value_type():
    with Shuffle(combine=lambda key, values: [sum(values)], memory="300K") as shuffle:
        shuffle.add_batches({"zone": READINGS["zone"], "one": np.ones(30_000, np.int8)}, "zone", "one")
        result = shuffle.to_numpy(0)
    zones, counts = np.unique(READINGS["zone"], return_counts=True)
    assert [result["one"][result["zone"] == zone].sum() for zone in zones] == counts.tolist()
    assert len(result["one"]) < 1000


def test_pairs_from_python_come_out_as_columns():
    noon = datetime(2020, 1, 1, 12, tzinfo=UTC)
    with Shuffle() as shuffle:
        shuffle.extend([((0.5, -(10**37), noon), (Decimal("1.5"), "a")), ((desc(2), 1, noon), (Decimal(2), None))])
        result = pa.table(shuffle.to_arrow(0, list("abcde"))).to_pydict()
    assert result == {"a": [0.5, 2], "b": [-(10**37), 1], "c": [noon, noon], "d": [Decimal("1.5"), 2], "e": ["a", None]}


def test_raw_bytes():
    keys = [encode_key((n % 3, -n)) for n in range(50)]
    with Shuffle(2, 1, raw=True) as ours, Shuffle(2, 1, raw=True) as plain:
        ours.add_batches(pa.table({"key": keys, "value": keys[::-1]}), "key", "value")
        plain.extend(zip(keys, keys[::-1], strict=True))
        with pytest.raises(InputError, match="row 1: a raw shuffle's keys and values must be bytes"):
            ours.add_batches(pa.table({"key": pa.array([None], pa.binary())}), "key")
        assert contents(ours) == contents(plain)
        assert list(zip(*pa.table(ours.to_arrow(1)).to_pydict().values(), strict=True)) == list(plain.partition(1))


def test_misuse_is_explained():
    with Shuffle(group_fields=2) as shuffle:
        with pytest.raises(ValueError, match="groups on 2 fields, but `key` has 1"):
            shuffle.add_batches(READINGS, "zone")
        with pytest.raises(InputError, match="no columns 'place'; its columns are zone, value, n"):
            shuffle.add_batches(READINGS, ["zone", "place"])
        with pytest.raises(TypeError, match="takes NumPy arrays or Arrow data, not a list"):
            shuffle.add_batches(PAIRS, 0)
        shuffle.extend([((1, 2), 3), ((1, 2, 3), 4)])
        with pytest.raises(OutputError, match="row 2 has 4 columns where 3 are expected"):
            shuffle.to_arrow(0)
        with pytest.raises(ValueError, match="cannot be added once"):
            shuffle.add_batches(READINGS, ["zone", "n"])


def test_a_stream_keeps_its_shuffle_until_that_is_closed():
    def stream_of(shuffle):
        shuffle.add_batches(READINGS, "zone")
        return shuffle.to_arrow(0)

    assert pa.table(stream_of(Shuffle(memory="64K"))).num_rows == 30_000
    with Shuffle(memory="64K") as shuffle:
        reader = pa.RecordBatchReader.from_stream(stream_of(shuffle))
        reader.read_next_batch()
    with pytest.raises(OSError, match="closed before its end"):
        reader.read_next_batch()
