"""Key-field comparators and partitioners, against Hadoop's recorded answers and GNU sort."""

import json
import os
import pickle
import random
import subprocess

import pytest

from mrcore._native.base.memory import Buffer
from mrcore._native.hadoop.keyfields import KeyFieldPartitioner, KeyFields, TextPartitioner
from mrcore._native.hadoop.streaming_records import LineCollector, PairReader
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import START, RunReader, RunWriter, size_bound
from mrcore._native.sort.sort_buffer import Sorter
from mrcore.errors import JobError


@pytest.fixture
def vectors(shared):
    return lambda name: json.loads((shared / "hadoop" / f"{name}.json").read_bytes())


def ordered(keys, options, separator):
    sorter, out = Sorter(1 << 20, None), Buffer()
    LineCollector((b"\t", 0, False), sorter, Partitioner(1), KeyFields(options, separator)).feed(lines_of(keys))
    sorter.sort_into(writer := RunWriter(None, size_bound(sorter.record_bytes)))
    run = writer.finish()
    PairReader(Merge([RunReader(run, START, run.end, 0)]), 0, True, None).fill(out, 1 << 20)
    return bytes(memoryview(out))


def lines_of(keys):
    return "".join(f"{key}\n" for key in keys).encode()


def test_order_is_hadoops_where_gnu_sort_agrees_and_gnu_sorts_elsewhere(vectors):
    cases = vectors("comparator_keyfield")["cases"]
    assert sum(case["same_as_gnu"] for case in cases) > 25
    for case in cases:
        expected = case["sorted" if case["same_as_gnu"] else "gnu_sorted"]
        assert ordered(case["keys"], case["options"], case["separator"].encode()) == lines_of(expected), case["name"]


def test_partitions_are_hadoops(vectors):
    by_fields, by_hash = vectors("partition_keyfield"), vectors("partition_hash")
    for case in by_fields["cases"]:
        fields = KeyFields(case["options"], case["separator"].encode())
        partitioners = [pickle.loads(pickle.dumps(KeyFieldPartitioner(n, fields))) for n in by_fields["n"]]
        for key, _, expected in case["rows"]:
            assert [partitioner.partition_of(key.encode()) for partitioner in partitioners] == expected
    for key, _, expected in by_hash["types"]["Text"]:
        assert [TextPartitioner(n).partition_of(key.encode()) for n in by_hash["n"]] == expected


@pytest.mark.parametrize("seed", range(40))
def test_order_is_that_of_stable_gnu_sort(seed):
    rng = random.Random(seed)
    words = ["", "a", "ab", "é", "\0", "\1", "-3", "-3.50", "07", "7", " 12", "1e3", "-0", ".5", "9" * 30]
    keys = [":".join(rng.choices(words, k=rng.randint(1, 4))) for _ in range(200)]
    options = rng.sample(["-n", "-r"], rng.randint(0, 2))
    for _ in range(rng.randint(0, 3)):
        start = f"{rng.randint(1, 4)}{rng.choice(['', '.1', '.2', '.5'])}"
        end = rng.choice(["", f",{rng.randint(1, 4)}{rng.choice(['', '.0', '.2', '.6'])}"])
        options.append(f"-k{start}{end}{rng.choice(['', 'n', 'r', 'nr'])}")
    gnu = subprocess.check_output(
        ["sort", "-s", "-t:", *options], input=lines_of(keys), env=os.environ | {"LC_ALL": "C"}
    )
    assert ordered(keys, " ".join(options), b":") == gnu


def test_a_separator_may_be_several_bytes():
    assert ordered(["a::2::z", "b:x::10", "c::9:"], "-k2,2nr", b"::") == lines_of(["b:x::10", "c::9:", "a::2::z"])


@pytest.mark.parametrize("options", ["-k0", "-k1.0", "-k1,0", "-k", "-f", "-k1,1x", "k1", "-k" + "9" * 30])
def test_malformed_options_are_refused(options):
    with pytest.raises(JobError, match=options[:12]):
        KeyFields(f"-k1,1 {options}")
