"""Far more threads than there are cores."""

import os
import random
import time

import pytest

from mrcore import Csv, Job, Shuffle, col, hadoop


@pytest.fixture(scope="module")
def gifts(tmp_path_factory):
    chance, path = random.Random(1), tmp_path_factory.mktemp("gifts") / "in.csv"
    with path.open("w") as file:
        file.write("id,note\n")
        file.writelines(f"{chance.getrandbits(40)},{chance.getrandbits(400):x}\n" for _ in range(150_000))
        file.write(f"5,{'x' * 3_000_000}\n")
    return path


@pytest.mark.parametrize("format", ["csv", "jsonl", "csv.gz", "parquet", hadoop.SequenceFileOutput("Text", "Text")])
def test_several_writers_write_what_one_does(format, gifts, tmp_path):
    job, found = Job(order_by="id"), []
    for threads in (1, 16):
        job.write(gifts, tmp_path / "one", format=format, threads=threads, overwrite=True)
        parts = job.run(gifts, tmp_path / "parts", format=format, threads=threads, reducers=2, overwrite=True).paths
        found.append([hash((tmp_path / path).read_bytes()) for path in ["one", *parts]])
    assert found[0] == found[1]


def test_several_writers_write_a_sort(gifts, cli, tmp_path):
    assert cli("sort", "--parallel=16", gifts, "-o", "out").returncode == 0
    is_sorted = (tmp_path / "out").read_bytes().splitlines() == sorted(gifts.read_bytes().splitlines())
    assert is_sorted


def test_a_writer_that_fails_leaves_no_output(gifts, tmp_path, monkeypatch):
    def fill_up(descriptor, parts, offset):
        if offset > 8 << 20:
            raise OSError(28, "No space left on device")
        return write(descriptor, [part[:100_000] for part in parts if part][:1], offset)

    write = os.pwritev
    monkeypatch.setattr(os, "pwritev", fill_up)
    for output in (Job(order_by="id").write, Job(order_by="id").run):
        with pytest.raises(OSError, match="No space left"):
            output(gifts, tmp_path / "out.csv", threads=16)
    assert not os.listdir(tmp_path)


def workers_for(count, seconds):
    def work(row):
        time.sleep(seconds)
        yield (os.getpid(),)

    return len(set(Job(map=work).rows([(number,) for number in range(count)], threads=64, memory="1G")))


def test_workers_start_as_there_is_work_for_them():
    assert workers_for(10, 0) <= 4 <= workers_for(12, 0.5)


@pytest.mark.parametrize("total_order", [False, True])
def test_thousands_of_partitions_of_spilled_runs(total_order, gifts):
    with Shuffle(3000, total_order=total_order, memory="1M") as shuffle:
        shuffle.extend((number * 7919 % 100_000, number) for number in range(100_000))
        parts = [[key for key, _ in shuffle.partition(number)] for number in range(3000)]
    assert all(part == sorted(part) for part in parts)
    assert sorted(key for part in parts for key in part) == list(range(100_000))


def test_a_reducer_whose_output_swells_keeps_its_order(gifts):
    job = Job(input=Csv(types={"id": int}), group_by=col("id") % 5000, reduce=lambda key, _: [(key, "x" * 99)] * 100)
    assert [key for key, _ in job.rows(gifts, memory="8M", threads=3)] == sorted(list(range(5000)) * 100)
