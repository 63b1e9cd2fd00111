"""An output's name tells its format, and what a job writes is read back as it was."""

import gzip
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from mrcore import Csv, InputError, Job, col, count, hadoop
from mrcore._cli.main import main

RELEASES = Path(__file__).parents[1] / "release"
JOB = "from mrcore import Job\njob = Job(order_by='k')\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("k.csv").write_text("k,v\nb,x\\y\na,=1+1\n")
    Path("job.py").write_text(JOB)

    def run(command):
        assert main(command.split()) == 0
        out, run.errors = capfd.readouterr()
        return out

    return run


@pytest.mark.parametrize("name", ["x.csv", "x.tsv", "x.csv.gz", "x.JSONL", "x.ndjson.zst", "x.parquet"])
@pytest.mark.parametrize("command", ["sort --csv -k k", "run job.py:job", "convert", "group --by k --first 1"])
def test_an_output_is_what_its_name_says(command, name, run):
    run(f"{command} k.csv -o {name}")
    reader = "parquet" if "parquet" in name else "json" if "json" in name.lower() else "csv"
    delimiter = {"x.csv": ", sep=','", "x.csv.gz": ", sep=',', compression='gzip'", "x.tsv": ", sep='\t'"}.get(name, "")
    assert duckdb.sql(f"select k from read_{reader}('{name}'{delimiter}) order by k").fetchall() == [("a",), ("b",)]
    assert sorted(Job().rows(name)) == [("a", "=1+1"), ("b", "x\\y")]


def test_a_compressed_file_is_sorted_in_place(run):
    Path("k.csv.gz").write_bytes(gzip.compress(b"k;v\nb;1\na;=2\n"))
    run("sort --csv -k k k.csv.gz -o k.csv.gz")
    assert gzip.decompress(Path("k.csv.gz").read_bytes()) == b"k;v\na;=2\nb;1\n"


def test_a_folders_name_tells_its_format_too(run):
    run("run job.py:job k.csv -o lake.parquet --partition-by k")
    assert pq.read_table("lake.parquet/k=a/part-r-00000.parquet").to_pylist() == [{"v": "=1+1"}]
    assert Job().run("k.csv", "one.jsonl").paths == ["one.jsonl"]


def test_formulas_are_defused_unless_that_is_refused(run):
    assert run("group k.csv --by v") == 'v,count\n"\'=1+1",1\nx\\y,1\n'
    assert "before 1 value" in run.errors
    assert run("group k.csv --by v --no-defuse-formulas") == "v,count\n=1+1,1\nx\\y,1\n"
    assert not run.errors
    assert Job().run("k.csv", "parts", format="csv", partition_by="k").counters["formulas_defused"] == 1


@pytest.mark.parametrize("name", ["o.parquet", "o.csv"])
def test_one_file_is_in_key_order_whatever_the_reducers(name, tmp_path, resources):
    job, rows = Job(order_by="k"), {"k": [10, 3, 2, 1]}
    job.write(rows, tmp_path / name, reducers=3, **resources)
    assert duckdb.sql(f"from '{tmp_path / name}'").fetchall() == [(1,), (2,), (3,), (10,)]
    assert list(job.rows(rows, reducers=3)) == [(1,), (2,), (3,), (10,)]
    assert pl.DataFrame(job.to_arrow(rows, reducers=3))["k"].to_list() == [1, 2, 3, 10]


def test_a_folder_of_headerless_parts_is_read_whole(run):
    run("run job.py:job k.csv -o out --reducers 3")
    assert run("group out --count") == "count\n2\n"
    assert run("sort --csv out -k k:desc") == 'k,v\nb,x\\y\na,"\'=1+1"\n'
    assert sorted(Job(input=Csv(types={"k": bytes}), values="k").rows("out")) == [(b"a",), (b"b",)]
    assert len(list(Job().rows(["out", "k.csv", "out"]))) == 6


@pytest.mark.parametrize("options", [{}, {"reducers": 3}, {"format": hadoop.TsvOutput("gzip")}, {"partition_by": "p"}])
def test_headerless_parts_keep_their_names_and_types(options, tmp_path, resources):
    columns = {
        "flag": [True, None],
        "n": [-(2**70), 7],
        "price": [Decimal("1.500"), None],
        "x": [0.1, float("inf")],
        "day": [date(2024, 1, 2), None],
        "time": [datetime(2024, 1, 2, 3, 4, 5, 6), None],
        "zoned": [datetime(2024, 1, 2, tzinfo=UTC), None],
        "raw": [b"\xff\t", b"007"],
        "note": [None, "NA"],
        "code": ["", '007\t"\\n\n'],
        "p": ["a", "a"],
    }
    Job(order_by="n").run(columns, tmp_path / "out", **options, **resources)
    rows = Job(order_by="n").rows(tmp_path / "out", decimal_mark=",", **resources)
    assert (rows.columns, list(rows)) == (list(columns), list(zip(*columns.values(), strict=True)))


@pytest.mark.parametrize(
    "copying", ["-o o.tsv", "-o o --partition-by k", "-o o.csv --where k=='b'", "-o o.parquet", "-o o.jsonl"]
)
@pytest.mark.parametrize(
    ("other", "unclear", "meant"),
    [("1.234,50", "1.250", 1250), ("0,5", "1,250", 1.25), ("2.5", "1.250", 1.25), ("0,50 €", "1.250 €", 1250)],
)
@pytest.mark.parametrize("rows_before", [0, 60_000])
def test_a_number_from_between_semicolons_keeps_its_meaning(copying, other, unclear, meant, rows_before, run):
    Path("de.csv").write_text("k;v\n" + "c;999\n" * rows_before + f"a;{other}\nb;{unclear}\n")
    run(f"convert de.csv {copying}")
    assert list(Job(where=col("k") == "b", reduce=col("v").sum()).rows(copying.split()[1])) == [(meant,)]


@pytest.mark.parametrize("unclear", ["1.250", "1,250", "1.250 €"])
def test_a_copy_does_not_settle_a_number_that_has_two_readings(unclear, run):
    Path("de.csv").write_text(f"k;v\na;980\nb;{unclear}\n")
    for name in "o.csv", "o.parquet", "o.jsonl":
        with pytest.raises(InputError, match=r"line 3: column v: .* decimals or thousands; .*decimal_mark"):
            Job().write("de.csv", name)
        assert not Path(name).exists()
    assert unclear in run("cat de.csv --type v:text")


def test_parts_of_one_column_and_of_uneven_rows(tmp_path):
    Job().run({"v": [None, "#a", None]}, tmp_path / "one")
    assert list(Job().rows(tmp_path / "one")) == [(None,), ("#a",), (None,)]
    Job(group_by="k", reduce=lambda key, _: [(key,) * key]).run({"k": [1, 2]}, tmp_path / "uneven")
    assert list(Job().rows(tmp_path / "uneven")) == [(1, None), (2, 2)]


@pytest.mark.parametrize("folder", ["0.1.0/hashed", "0.1.0/gzipped", "0.2.0/hashed", "0.2.0/gzipped"])
def test_a_released_folder_is_read_by_position(folder, run):
    shutil.copytree(RELEASES / folder, "old")
    plain = sorted((RELEASES / folder).parent.glob("hashed/part-*"))
    numbers = [int(line.rpartition("\t")[2]) for part in plain for line in part.read_text().split("\n")[:-1]]
    assert list(Job(reduce=[count(), col(1).sum()]).rows("old")) == [(len(numbers), sum(numbers))]
    assert run("group old --count --sum 2").splitlines()[1] == f"{len(numbers)},{sum(numbers)}"


def test_streamings_parts_have_no_header_either(run):
    run("streaming -input k.csv -output out -mapper cat")
    assert run("group out --count") == "count\n3\n"
