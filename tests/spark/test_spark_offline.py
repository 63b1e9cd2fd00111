"""What can be checked of the Spark runner without starting Java."""

import io
import os
import random
import sys

import pytest

from mrcore import Job, JobError, Lines, SpillError, WorkerError
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.pairs.shuffle_codec import RawCodec
from mrcore._native.sort.py_cursors import Cursor
from mrcore.spark import _transport as transport
from mrcore.spark._cluster import Requirement, translated

CHANCE = random.Random(1)
SENT = [[(b"key %d" % CHANCE.randrange(50), b"%d %d" % (sender, n)) for n in range(3000)] for sender in range(4)]


@pytest.fixture
def messages(monkeypatch):
    monkeypatch.setattr(transport, "BLOCK_SIZE", 2000)
    made = []
    for sender, pairs in enumerate(SENT):
        with transport.Scratch("64K").sort() as sort:
            sorter = sort.own_sorter()
            for pair in pairs:
                sorter.add(*pair)
            made += [message for _, message in transport.send(sender, sort.finish())]
    return made


def received(messages, memory="1M"):
    with transport.Scratch(memory).sort() as sort:
        merged = transport.receive(messages, sort).whole().open()
        return list(Cursor(merged, RawCodec(Partitioner(1), 0, None), None, 0))


@pytest.mark.parametrize("memory", ["64K", "64M"])
def test_blocks_may_arrive_in_any_order(messages, memory):
    expected = sorted((pair for pairs in SENT for pair in pairs), key=lambda pair: pair[0])
    assert received(messages, memory) == expected
    assert received(messages[30:] + messages[:30], memory) == expected
    assert received(random.Random(2).sample(messages, len(messages)), memory) == expected


def test_a_block_that_is_lost_doubled_or_damaged_is_an_error(messages):
    damaged = messages[5][:100] + bytes([messages[5][100] ^ 1]) + messages[5][101:]
    for arrived in (messages[:5] + messages[6:], [*messages, messages[5]], [*messages[:5], damaged, *messages[6:]]):
        with pytest.raises(SpillError):
            received(arrived)


def test_failures_of_spark_become_one_line():
    trace = (
        'Job aborted: Lost task\nTraceback (most recent call last):\n  File "x", line 1\n    f()\n{}\n\n\tat org.a.B'
    )
    error = translated(trace.format("mrcore.errors.SpillError: a spill file is damaged"))
    assert (type(error), str(error)) == (SpillError, "a spill file is damaged")
    error = translated(trace.format("OSError: [Errno 28] No space left on device"))
    assert str(error) == "a Spark task failed: OSError: [Errno 28] No space left on device"
    assert not hasattr(error, "__notes__")
    error = translated("Job aborted: ExecutorLostFailure\n\tat org.a.B")
    assert (type(error), str(error)) == (WorkerError, "Spark failed: Job aborted: ExecutorLostFailure")


def test_another_release_on_an_executor_is_refused():
    require, [version] = Requirement().__reduce__()
    with pytest.raises(ImportError, match=f"have mrcore {version}; install mrcore 99.0 for"):
        require("99.0")


def test_without_pyspark_one_line_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "in").write_text("a line\n")
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(JobError, match=r"^running on Spark needs PySpark; .*pip install 'mrcore\[spark\]'$"):
        Job(input=Lines()).run(tmp_path / "in", tmp_path / "out", spark="local")
    assert os.listdir(tmp_path) == ["in"]


def test_without_java_one_line_says_what_to_install(cli, tmp_path):
    pytest.importorskip("pyspark")
    (tmp_path / "in").write_text("CITY\t1\n")
    done = cli("run", "order-by-sum", "in", "--spark", "local", env={**os.environ, "PATH": "", "JAVA_HOME": ""})
    assert done.returncode == 1
    assert done.stderr.count(b"\n") == 1
    assert b"install Java 17" in done.stderr


@pytest.mark.parametrize("job", [Job(), Job(order_by=0)], ids=["stream", "sort"])
def test_input_that_only_the_driver_has_is_refused_before_spark_starts(job, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(JobError, match="files that the executors share"):
        job.run([(1, 2)], io.BytesIO(), spark="local")
    without_java = {**os.environ, "PATH": "", "JAVA_HOME": ""}
    done = cli("run", "order-by-sum", "-", "--spark", "local", input=b"CITY\t1\n", env=without_java)
    assert b"cannot read a pipe" in done.stderr
