"""Hadoop's partitioners in jobs. test_real_hadoop.py checks the hashes against Hadoop's own."""

import pickle
import random
from bisect import bisect_right
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from sequence_samples import write

from mrcore import InputError, Job, JobError, count, desc, encode_key
from mrcore.hadoop import HashPartitioner, KeyFieldBasedPartitioner, TotalOrderPartitioner


def java_hash(units, start):
    for unit in units:
        start = (31 * start + unit) & 0xFFFFFFFF
    return start & 0x7FFFFFFF


def signed(text):
    return memoryview(text.encode()).cast("b")


def place(partitioner, reducers, key):
    return pickle.loads(pickle.dumps(partitioner(reducers))).partition_of(encode_key(key))


@pytest.mark.parametrize(
    ("partitioner", "expected"),
    [
        (HashPartitioner(), lambda a, b: java_hash(signed(f"{a}\t{b}"), 1)),
        (HashPartitioner("String"), lambda a, b: java_hash(memoryview(f"{a}\t{b}".encode("utf-16-le")).cast("H"), 0)),
        (KeyFieldBasedPartitioner("-k1,1"), lambda a, b: java_hash(signed(a), 0)),
    ],
)
def test_a_jobs_parts(tmp_path, partitioner, expected):
    rng = random.Random(2)
    rows = [("".join(rng.choices("abé😀\0", k=3)), rng.randint(-9, 300)) for _ in range(20_000)]
    (tmp_path / "in.csv").write_text("a,b\n" + "".join(f"{a},{b}\n" for a, b in rows))
    job = Job(group_by=["a", "b"], reduce=count())
    result = job.run(tmp_path / "in.csv", tmp_path / "out", reducers=7, partitioner=partitioner, memory="1M", threads=3)
    parts = [{tuple(line.split("\t")[:2]) for line in Path(path).read_text().splitlines()} for path in result.paths]
    assert parts == [{(a, str(b)) for a, b in rows if expected(a, b) % 7 == number} for number in range(7)]


def test_a_key_is_placed_as_it_is_written():
    text = HashPartitioner()
    assert place(text, 1000, (desc("a"), None, -12, date(2016, 1, 2))) == place(text, 1000, "a\t\t-12\t2016-01-02")
    assert place(HashPartitioner("IntWritable"), 1000, "1234") == place(HashPartitioner("Int"), 1000, desc(1234)) == 234
    double = HashPartitioner("Double")
    assert place(double, 1000, Decimal("0.1")) == place(double, 1000, desc(0.1)) == (0x9999999A & 0x7FFFFFFF) % 1000


@pytest.mark.parametrize(
    ("type", "key"), [("Text", 2.5), ("Int", 2**31), ("Int", (1, 2)), ("Long", "x"), ("Int", None)]
)
def test_a_key_of_another_type_is_refused(type, key):
    with pytest.raises(JobError, match="cannot be partitioned as"):
        place(HashPartitioner(type), 3, key)


@pytest.mark.parametrize(
    ("type", "points", "keys"),
    [
        ("Text", ["", "b", "b\0", "é"], ["", "a", "b", "b\0", "b\1", "z", "é", "😀"]),
        ("Long", [-5, 0, 300], [-(2**63), -6, -5, 0, 299, 300, 2**40]),
        ("Double", [-0.5, 2.0], [-1, -0.5, 1.99, 2, float("inf")]),
    ],
)
def test_total_order(tmp_path, type, points, keys):
    partitioner = TotalOrderPartitioner(write(tmp_path / "points", [(point, None) for point in points], type, "Null"))
    assert [place(partitioner, len(points) + 1, key) for key in keys] == [bisect_right(points, key) for key in keys]
    with pytest.raises(JobError, match=f"makes {len(points) + 1} parts"):
        partitioner(len(points))


@pytest.mark.parametrize("points", ["aa", "ba"])
def test_split_points_must_ascend(tmp_path, points):
    with pytest.raises(InputError, match="must ascend, and key 2 does not"):
        TotalOrderPartitioner(write(tmp_path / "points", [(point, None) for point in points], "Text", "Null"))
