"""Folders that are named for values, against DuckDB's reading of them."""

import glob
import os
import shutil
from itertools import product

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from spark_cluster import local_cluster

from mrcore import InputError, Job, Lines, Parquet, col


@pytest.fixture(params=["", "local://"])
def top(request, tmp_path):
    if request.param:
        pytest.importorskip("fsspec")
    return f"{request.param}{tmp_path}"


def lay_out(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"n": [number]}), folder / name)


def read(inputs):
    rows = Job(input=Parquet(), order_by="n").rows(inputs)
    return [dict(zip(rows.columns, row, strict=True)) for row in list(rows)]


def by_duckdb(pattern):
    return duckdb.sql(f"SELECT * FROM '{pattern}' ORDER BY n").to_arrow_table().to_pylist()


@pytest.mark.parametrize("pattern", ["t", "t/*", "t/**", "t/*/*/*.parquet", "t/_day=*/zip=*", "t/**/*.parquet"])
def test_every_level_gives_a_column(pattern, top, tmp_path):
    lay_out(tmp_path, "t/_day=1/zip=01234/a.parquet", "t/_day=2/zip=a%2Fb/c=d.parquet")
    expected = by_duckdb(f"{tmp_path}/t/*/*/*.parquet")
    assert expected[0] == {"n": 0, "_day": 1, "zip": "01234"}
    assert read(f"{top}/{pattern}") == expected
    if "**" not in pattern and pattern != "t":
        assert read([name.replace(str(tmp_path), top) for name in glob.glob(f"{tmp_path}/{pattern}")]) == expected


def test_folders_that_all_inputs_share_or_that_few_have_give_none(top, tmp_path):
    lay_out(tmp_path, "run=1/k=x/a.parquet", "run=1/k=x/b.parquet", "run=1/other/c.parquet")
    assert read(f"{top}/run=1/k=x/*") == read(f"{top}/run=1/k=x") == [{"n": 0}, {"n": 1}]
    assert read([f"{top}/run=1/k=x/a.parquet", f"{top}/run=1/other"]) == [{"n": 0}, {"n": 2}]


def test_lines_stay_lines(tmp_path):
    for day in "12":
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}/log").write_text(f"a {day}\n")
    assert list(Job(input=Lines(), map=str.split).rows(tmp_path / "*/log")) == [("a",), ("1",), ("a",), ("2",)]


def test_an_unfinished_copy_is_left_out(top, tmp_path):
    lay_out(tmp_path, "d/a.parquet", "d/a.parquet._COPYING_", "e/b.parquet._COPYING_")
    both = [f"{top}/d/a.parquet", f"{top}/d/a.parquet._COPYING_"]
    assert read(f"{top}/d") == read(f"{top}/d/*") == read(f"{top}/d/a.parquet*") == read(both) == [{"n": 0}]
    assert read(both[1]) == read(f"{top}/d/*._COPYING_") == [{"n": 1}]
    with pytest.raises(InputError, match=r"b.parquet._COPYING_, and there is nothing else"):
        read(f"{top}/e")


def test_a_column_that_starts_with_an_underscore_is_written_as_it_is(top, tmp_path):
    Job(columns=["n", "_day"]).run([(0, "x"), (1, "y")], f"{top}/t", format="parquet", partition_by="_day")
    assert read(f"{top}/t") == by_duckdb(f"{tmp_path}/t/*/*.parquet") == [{"n": 0, "_day": "x"}, {"n": 1, "_day": "y"}]


def test_the_names_that_release_0_2_gave_read_back(tmp_path):
    lay_out(tmp_path, "t/%5Fk=/part-r-00000.parquet", "t/%5Fk=__HIVE_DEFAULT_PARTITION__/part-r-00000.parquet")
    assert read(tmp_path / "t") == [{"n": 0, "_k": ""}, {"n": 1, "_k": None}]


@pytest.mark.parametrize("format", [None, "csv.gz", "parquet"])
def test_empty_text_shares_the_folder_for_no_value_and_reads_back(format, top, tmp_path):
    rows = [(n, *values) for n, values in enumerate(product(["", None, "x"], repeat=2))]
    for _ in range(2):
        Job(columns=["n", "a", "b"]).run(rows, f"{top}/t", format=format, partition_by=["a", "b"], overwrite=True)
    assert sorted(os.listdir(tmp_path / "t/a=x")) == ["b=__HIVE_DEFAULT_PARTITION__", "b=x"]
    job = Job(order_by="n", values=[col("n").cast(int), "a", "b"])
    assert list(job.rows(f"{top}/t")) == list(job.rows(f"{top}/t/*/*/*")) == rows


@pytest.mark.jvm
@pytest.mark.skipif(not shutil.which("java"), reason="there is no Java")
@pytest.mark.filterwarnings("ignore")
def test_spark_reads_the_folders(tmp_path):
    pytest.importorskip("pyspark")
    rows = [(0, "", "x"), (1, None, "x"), (2, "a/b", "")]
    for format in "parquet", "csv.lz4", "csv.snappy":
        Job(columns=["n", "k", "_day"]).run(rows, tmp_path / format, format=format, partition_by=["_day", "k"])
    with local_cluster(tmp_path) as spark:
        for format in "parquet", "csv.lz4", "csv.snappy":
            frame = spark.read.load(str(tmp_path / format), format.partition(".")[0], header=True)
            found = sorted((int(row.n), row.k, row["_day"]) for row in frame.collect())
            assert found == [(0, None, "x"), (1, None, "x"), (2, "a/b", None)]


@pytest.mark.parametrize("texts", [["3.10", "3.11"], ["1e5", "2E3"], ["10", "9"], ["true"] * 2, ["2024-01-02"] * 2])
@pytest.mark.parametrize(
    ("source", "format"),
    [*product(["arrow", "json"], ["parquet", "csv", "jsonl", None]), ("objects", "parquet"), ("function", "parquet")],
)
def test_text_that_names_a_jobs_folders_comes_back_as_text(source, texts, format, tmp_path):
    columns, lines = {"n": [1, 2], "day": [7, 8], "v": texts}, tmp_path / "in.jsonl"
    lines.write_text(pd.DataFrame(columns).to_json(orient="records", lines=True))
    job = Job(map=lambda row: [row._asdict()]) if source == "function" else Job()
    given = {"arrow": pa.table(columns), "objects": columns}.get(source, lines)
    job.run(given, tmp_path / "out", format=format, partition_by=["day", "v"])
    assert sorted(Job().rows(tmp_path / "out")) == list(zip(*columns.values(), strict=True))
    assert list(Job(where=col("day") > 7, values="v").rows(f"{tmp_path}/out/*/*/part*")) == [(texts[1],)]


def test_folders_that_show_their_type_need_no_description(tmp_path):
    table = pa.table({"n": [1, 2], "day": [7, 8], "state": ["CA", "01"]})
    Job().run(table, tmp_path / "out", format="parquet", partition_by=["day", "state"])
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["_SUCCESS", "day=7", "day=8"]
