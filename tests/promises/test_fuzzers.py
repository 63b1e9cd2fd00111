"""A few seeds of each fuzzer, and what longer runs have found."""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest
from faulting import make_rows, open_spills

import mrcore
from mrcore import Shuffle, SpillError
from mrcore._native.base.memory import Buffer
from mrcore._native.sort.runs import checksum_of

sys.path.append(str(Path(__file__).parents[2]))


@pytest.mark.parametrize(
    ("target", "seeds"),
    [("delimited", 20), ("json_lines", 20), ("sequence_files", 20), ("keys", 100), ("spills", 40), ("conditions", 30)],
)
def test_the_first_seeds(target, seeds, tmp_path):
    for seed in range(seeds):
        import_module(f"fuzz.{target}").try_seed(seed, tmp_path)


def test_a_row_of_many_blanks_is_empty_wherever_it_lies(kernel, tmp_path):
    (tmp_path / "t").write_text("a,b\n" + ("1,2\n" * 20 + "     ,   \n") * 20)
    assert list(mrcore.Job().rows(tmp_path / "t")) == [(1, 2)] * 400


@pytest.fixture
def tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("tmp")
    return "tmp"


def test_a_blocks_checksum_shows_a_changed_size_where_it_ends_in_zeros():
    sums = set()
    for size in range(1, 2000):
        (block := Buffer()).extend(size.to_bytes(8, "little") + bytes(size))
        sums.add(checksum_of(block))
    assert len(sums) == 1999


def test_a_damaged_key_does_not_end_a_partition_early(tmp):
    with Shuffle(2, split_keys=[b"m"], raw=True, memory="64K", tmp=tmp) as shuffle:
        shuffle.extend((b"key", bytes(100)) for _ in range(1000))
        with open(*open_spills(), "r+b") as file:
            file.seek(file.read().index(b"key"))
            file.write(b"z")
        with pytest.raises(SpillError):
            list(shuffle.partition(0))


def test_a_later_run_does_not_pass_for_one_that_was_cut_off(tmp):
    def rows():
        yield from make_rows(seed=1)
        os.truncate(*open_spills(), 0)
        yield from make_rows(12_000, seed=2)

    with pytest.raises(SpillError):
        list(mrcore.sorted(rows(), memory="256K", threads=1, tmp=tmp))


def test_a_fork_cannot_write_over_its_parents_runs(tmp):
    rows = make_rows()
    with Shuffle(memory="256K", tmp=tmp) as shuffle:
        shuffle.extend(rows)
        if not (child := os.fork()):
            try:
                shuffle.extend(rows)
            finally:
                os._exit("before a fork" not in str(sys.exception()))
        assert os.waitpid(child, 0)[1] == 0
        assert list(shuffle.partition(0)) == sorted(rows)


def test_a_key_whose_fraction_is_not_a_number():
    with pytest.raises(ValueError, match="not an encoded key"):
        mrcore.decode_key(mrcore.encode_key(1.5)[:-8] + b"\xff" * 7 + b"\xfe")
