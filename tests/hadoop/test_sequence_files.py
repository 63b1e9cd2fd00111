"""SequenceFiles from Python, and as a job's input and output."""

import io
import math
from collections import Counter
from decimal import Decimal

import pytest
from sequence_samples import MODES, VISIT, pipe_in, rows_by_split, visits, write

from mrcore import Column, Csv, InputError, Job, JobError, OutputError, col, count
from mrcore.hadoop import Reader, SequenceFile, SequenceFileOutput, Writable, Writer

VISITS = visits(7000)
FLAT = [(key, *value) for key, value in VISITS]
QUICK_MODES = [("none", None), ("record", "default"), ("block", "default"), ("block", "lz4")]


@pytest.mark.parametrize(("compression", "codec"), MODES)
def test_round_trip(tmp_path, compression, codec):
    records = [*VISITS[:200], ("large", (*VISITS[0][1][:-1], b"0123456789" * 150_000)), *VISITS[200:300]]
    path = write(tmp_path / "named.gz", records, value=VISIT, compression=compression, codec=codec, metadata={"a": "é"})
    with Reader(path, writables=[VISIT]) as reader:
        assert (reader.compression, reader.codec, reader.metadata) == (compression, codec, {"a": "é"})
        read = list(reader)
    assert read == records
    assert read[5][1].port == records[5][1][3]


@pytest.mark.parametrize(("compression", "codec"), QUICK_MODES)
def test_splits_and_pipes_give_every_record_once(tmp_path, monkeypatch, compression, codec):
    path = write(tmp_path / "visits", VISITS, value=VISIT, compression=compression, codec=codec)
    for name in path, pipe_in(monkeypatch, path.read_bytes()):
        splits = rows_by_split(SequenceFile(writables=VISIT), name, 30_000)
        assert len(splits) > 2
        assert [row for rows in splits for row in rows] == FLAT


@pytest.mark.parametrize(("compression", "codec"), QUICK_MODES)
def test_a_job_takes_any_of_the_fields(tmp_path, compression, codec):
    path = write(tmp_path / "visits", VISITS, value=VISIT, compression=compression, codec=codec)
    format, options = SequenceFile(writables=VISIT), {"memory": "1M", "threads": 3}
    by_rating = Job(input=format, where=col("is_new"), group_by="rating", reduce=count())
    assert list(by_rating.rows(path, **options)) == sorted(Counter(row[3] for row in FLAT if row[2]).items())
    assert list(Job(input=format, reduce=count()).rows(path, **options)) == [(len(FLAT),)]
    picked = Job(input=format, values=["token", "key", 0, "Page"])
    assert list(picked.rows(path, **options)) == [(row[-1], row[0], row[0], row[1]) for row in FLAT]


def test_a_python_map_in_other_processes(tmp_path):
    path = write(tmp_path / "visits", VISITS, value=VISIT)
    job = Job(
        input=SequenceFile(writables=VISIT), map=lambda row: [(row.port, len(row.note))], columns=["port", "size"]
    )
    assert list(job.rows(path, threads=2)) == [(row[4], len(row[10])) for row in FLAT]


def test_declared_columns_are_converted_and_other_formats_tried(tmp_path):
    write(tmp_path / "a", [("x", 0.1), ("x", 834.97)], value="Float")
    (tmp_path / "b").write_text("SEQ,key,total\n1,x,2.50\n")
    (tmp_path / "c").touch()
    columns = {"key": str, "total": Column(Decimal, aliases="value", places=2)}
    job = Job(input=[SequenceFile(columns=columns), Csv(columns=columns)], group_by="key", reduce=col("total").sum())
    assert list(job.rows(tmp_path)) == [("x", Decimal("837.57"))]
    with pytest.raises(InputError, match=r"a: no column named city; the columns are key, value \(.*Text and .*Float"):
        Job(input=[SequenceFile(), Csv()], group_by="city").rows(tmp_path / "a")


def test_any_field_can_be_read_as_text(tmp_path):
    path = write(tmp_path / "numbers", [(7, 0.1), (-1, 1.2e7)], "Int", "Float")
    job = Job(input=SequenceFile(columns={"key": str, "value": str}))
    assert list(job.rows(path)) == [("7", "0.1"), ("-1", "1.2E7")]


def test_an_undeclared_class_is_raw_bytes(tmp_path):
    pair = Writable("example.Pair", [("name", "UTF"), ("number", "VIntWritable")])
    write(tmp_path / "pairs", [(("\0😀", 256), {"number": -113, "name": "\ud800"})], pair, pair)
    raw = [(bytes.fromhex("0008 c080 eda0bd edb880 8e0100"), bytes.fromhex("0003 eda080 8770"))]
    assert list(Reader(tmp_path / "pairs")) == raw
    write(tmp_path / "again", raw, "example.Pair", "example.Pair")
    job = Job(input=SequenceFile(writables=pair), values=["key_name", "key_number", "name", "number"])
    assert list(job.rows(tmp_path / "again")) == [("\0😀", 256, "\ud800", -113)]


def test_text_that_is_not_utf8(tmp_path):
    path = write(tmp_path / "binary", [("a", "1"), (b"\xff\xfe", "2")])
    with pytest.raises(InputError, match=r"binary, offset \d+, record 2 of the block: key: .* is not UTF-8"):
        list(Reader(path))
    assert list(Reader(path, text=bytes)) == [(b"a", b"1"), (b"\xff\xfe", b"2")]
    assert list(Job(input=SequenceFile(columns={"key": bytes})).rows(path)) == [(b"a",), (b"\xff\xfe",)]
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        assert list(Job(input=SequenceFile()).rows(path, skip_bad_records=True)) == [("a", "1")]


@pytest.mark.parametrize(("compression", "codec"), QUICK_MODES)
def test_output_is_the_same_at_any_budget(tmp_path, compression, codec):
    path = write(tmp_path / "visits", VISITS, value=VISIT)
    job = Job(input=SequenceFile(writables=VISIT), order_by="user")
    format = SequenceFileOutput("Text", VISIT, compression=compression, codec=codec)
    one = job.run(path, tmp_path / "one", format=format, threads=1).paths
    other = job.run(path, tmp_path / "other", format=format, threads=3, memory="512K").paths
    assert (tmp_path / one[0]).read_bytes() == (tmp_path / other[0]).read_bytes()
    assert list(Reader(one[0], writables=VISIT)) == sorted(VISITS, key=lambda record: record[1][4])


def test_columns_fill_the_key_and_then_the_value(tmp_path):
    def written(row, key, value):
        Job(columns=list("abc")[: len(row)]).run([row], file := io.BytesIO(), format=SequenceFileOutput(key, value))
        (tmp_path / "out").write_bytes(file.getvalue())
        [record] = Reader(tmp_path / "out")
        return record

    assert written((1, "a\tb"), "Text", "Text") == ("1", "a\tb")
    assert written((1, "a\tb", 2.5), "Int", "Text") == (1, "a\\tb\t2.5")
    assert written(("k",), "Text", "Text") == ("k", "")
    assert written(("k",), "Text", "Null") == ("k", None)
    assert written((" 12 ",), "Null", "Long") == (None, 12)
    with pytest.raises(OutputError, match="3 columns where the SequenceFile takes 2"):
        written((1, 2, 3), "Int", "Int")


def test_every_part_is_a_file_even_with_no_rows(tmp_path):
    job = Job(columns=["key", "value"], group_by="key")
    paths = job.run([("a", "b")], tmp_path / "out", reducers=3, format=SequenceFileOutput()).paths
    assert sorted(list(Reader(path)) for path in paths) == [[], [], [("a", "b")]]


def test_a_file_can_hold_other_such_files(tmp_path):
    inner = write(tmp_path / "inner", [(str(n), bytes(99)) for n in range(3000)], value="Bytes", compression="none")
    records = [(str(n), inner.read_bytes()) for n in range(3)]
    outer = write(tmp_path / "outer", records, value="Bytes", compression="none")
    assert [row for rows in rows_by_split(SequenceFile(), outer, 1000) for row in rows] == records


@pytest.mark.parametrize(
    ("type", "given", "stored"),
    [
        ("Int", Decimal("7.00"), 7),
        ("Long", -(2.0**63), -(2**63)),
        ("Boolean", "yes", True),
        ("Double", Decimal("0.1"), 0.1),
        ("Float", -math.inf, -math.inf),
        ("Float", Decimal("16777217.0000000001"), 16777218.0),  # by way of a double it would be 16777216
        ("Text", None, ""),
        ("Bytes", "é", "é".encode()),
        ("UTF", "\0" * 32767, "\0" * 32767),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_values_that_fit(tmp_path, type, given, stored):
    assert list(Reader(write(tmp_path / "one", [("", given)], value=type))) == [("", stored)]


@pytest.mark.parametrize(
    ("type", "given"),
    [
        *[("Byte", 128), ("Short", -32769), ("Int", 2**31), ("VInt", 2**31), ("Long", 2**63), ("VLong", 10**50)],
        *[("Int", 1.5), ("Int", Decimal("1.01")), ("Int", None), ("Int", ""), ("Long", math.nan), ("Boolean", 2)],
        *[("Float", 1e39), ("Double", "x"), ("Bytes", 5), ("Null", 0), ("UTF", "\0" * 32768), ("UTF", b"\xff")],
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_value_that_does_not_fit_is_refused_and_left_out(tmp_path, type, given):
    with Writer(tmp_path / "out", "Text", type) as writer, pytest.raises(OutputError, match=r"value: .* does not fit"):
        writer.write("key", given)
    assert list(Reader(tmp_path / "out")) == []


def test_a_failed_writer_leaves_what_was_there(tmp_path):
    path = write(tmp_path / "out", [("old", "")])
    with pytest.raises(OutputError, match="does not have the fields"), Writer(path, "Text", VISIT) as writer:
        writer.write(*VISITS[0])
        writer.write("key", (1, 2))
    assert list(Reader(path)) == [("old", "")]
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(ValueError, match="closed"):
        writer.write(*VISITS[0])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Writable("a.B", [("x", "String")]), "the types are .* and not 'String'"),
        (lambda: Writable("a.B", [("x", "Int"), ("x", "Int")]), "a name of its own"),
        (lambda: SequenceFileOutput(codec="lzo"), "the codecs are .* and not 'lzo'"),
        (lambda: SequenceFileOutput(compression="gzip"), "block, record or none"),
        (lambda: SequenceFileOutput(compression="none", codec="gzip"), "needs block or record"),
        (lambda: SequenceFileOutput(metadata={"a": "x" * 300_000}), "256 KiB"),
    ],
)
def test_bad_declarations(make, message):
    with pytest.raises(JobError, match=message):
        make()
