"""The engine's parts, each on one thread. These reach into private modules, and change with them."""

import io
import os
import random
from itertools import pairwise

import numpy as np
import pytest

from mrcore import Csv, Job, col, compare_keys, count, desc, encode_key
from mrcore._engine.budget import Budget
from mrcore._engine.ranges import whole
from mrcore._engine.store import Store
from mrcore._native.base import cpu
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.sort.runs import RunWriter
from mrcore._native.sort.sort_buffer import Sorter


@pytest.fixture(scope="module")
def numbers(rows):
    return np.random.default_rng(1).integers(2**62, size=rows // 10)


@pytest.fixture(scope="module")
def keys(rows):
    chance = random.Random(1)
    return [(f"user/{chance.randrange(10**6)}", desc(chance.randrange(10**9))) for _ in range(rows // 10)]


def sorter_of(numbers):
    sorter = Sorter(1 << 30, None)
    for number in numbers.tolist():
        sorter.add(number.to_bytes(8), b"")
    return sorter


def sorted_run(sorter, writer):
    sorter.sort_into(writer)
    return writer.finish()


@pytest.mark.benchmark(group="kernel: keys")
def test_encode(benchmark, keys):
    assert len(benchmark(lambda: list(map(encode_key, keys)))) == len(keys)


@pytest.mark.benchmark(group="kernel: keys")
def test_compare(benchmark, keys):
    pairs = list(pairwise(map(encode_key, keys)))
    assert benchmark(lambda: sum(compare_keys(*pair) < 0 for pair in pairs)) == sum(a < b for a, b in pairwise(keys))


@pytest.mark.benchmark(group="kernel: keys")
def test_partition(benchmark, keys):
    encoded = list(map(encode_key, keys))
    assert benchmark(lambda: set(map(Partitioner(8).partition_of, encoded))) == set(range(8))


@pytest.mark.benchmark(group="kernel: run sort")
def test_run_sort(benchmark, numbers):
    sorter = sorter_of(numbers)
    assert benchmark(lambda: sorted_run(sorter, RunWriter(None))).first_key(0, 8) == int(numbers.min()).to_bytes(8)


@pytest.mark.benchmark(group="kernel: run sort")
@pytest.mark.parametrize("sort", [np.sort, np.argsort], ids=["np.sort", "np.argsort"])
def test_numpy(sort, benchmark, numbers):
    assert len(benchmark(sort, numbers, kind="stable")) == len(numbers)


@pytest.mark.benchmark(group="kernel: run sort")
def test_run_sort_and_spill(benchmark, numbers):
    sorter = sorter_of(numbers)

    def spill():
        with Store(Budget()) as store:
            return sorted_run(sorter, store.spill_writer(0)).records

    assert benchmark(spill) == len(numbers)


@pytest.mark.benchmark(group="kernel: merge")
@pytest.mark.parametrize("fan_in", [2, 8, 64, 512])
def test_merge(fan_in, benchmark, numbers):
    budget, out = Budget("1G"), Buffer()
    with Store(budget) as store:
        runs = [sorted_run(sorter_of(part), store.spill_writer(0)) for part in np.array_split(numbers, fan_in)]

        def merge():
            records = whole(runs, budget).open()
            while records.fill(out, 1 << 18):
                out.resize(0)
            return records.records

        assert benchmark(merge) == len(numbers)


@pytest.mark.benchmark(group="kernel: combine")
@pytest.mark.parametrize("distinct", [10, 10_000, 10**9])
def test_combine(distinct, benchmark, numbers):
    job, columns = Job(group_by="key", reduce=count()), {"key": numbers % distinct}
    result = benchmark(lambda: job.run(columns, io.BytesIO(), threads=1))
    assert result.counters["rows_written"] == len(np.unique(columns["key"]))


@pytest.mark.benchmark(group="kernel: scan")
@pytest.mark.parametrize("kernel", cpu.available())
def test_scan(kernel, benchmark, data, rows):
    job, path, before = Job(input=Csv(), where=col("donation_id") == "", values="total"), data("donations"), cpu.name()
    cpu.select(kernel)
    with open(os.devnull, "wb") as nowhere:
        result = benchmark(job.run, path, nowhere, threads=1)
    cpu.select(before)
    assert result.counters["rows_filtered"] == rows
