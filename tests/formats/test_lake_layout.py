"""Folders for each value, parts of a limited size, and what lets a reader skip in Parquet."""

import os
import random
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mrcore import Job, JobError, col, count, desc
from mrcore._formats.parquet import stitching
from mrcore._formats.parquet.chunks import footer_of, strip_of
from mrcore._native.parquet.layout import File, Group
from mrcore._native.parquet.thrift import Struct
from mrcore.hadoop import SequenceFileOutput


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sales(rows):
    draw = random.Random(rows)
    return pa.table(
        {
            "state": [draw.choice(["CA", "CA", "CA", "NY", None]) for _ in range(rows)],
            "id": range(rows),
            "day": [draw.choice([None, *range(30)]) for _ in range(rows)],
            "note": [f'"{draw.getrandbits(80)}"\n,' * (n % 3) + "x" for n in range(rows)],
        }
    )


@pytest.mark.parametrize("source", ["in.parquet", "in.csv"])
def test_one_sort_keeps_the_order_in_each_folder(source, resources):
    Job().write(table := sales(9000), source)
    result = Job(order_by=["state", desc("day")]).run(
        source, "out", format="parquet", partition_by="state", **resources
    )
    assert result.counters["records_shuffled"] == len(table)
    for state, path in zip([None, "CA", "NY"], result.paths, strict=True):
        query = "SELECT id, day, note FROM t WHERE coalesce(state, '') = '{}' ORDER BY day DESC NULLS LAST, id"
        expected = duckdb.from_arrow(table).query("t", query.format(state or ""))
        file = pq.ParquetFile(path)
        assert [tuple(row.values()) for row in file.read().to_pylist()] == expected.fetchall()
        assert file.metadata.row_group(0).sorting_columns == (pq.SortingColumn(1, descending=True),)


def test_folders_after_aggregates_keep_their_order():
    job = Job(group_by=["state", "day"], reduce=count())
    file = pq.ParquetFile(job.run(sales(900), "out", format="parquet", partition_by="state", reducers=2).paths[0])
    assert file.read()["day"].to_pylist() == [None, *range(30)]
    assert file.metadata.row_group(0).sorting_columns == (pq.SortingColumn(0, nulls_first=True),)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "csv.gz", "jsonl.zst", None])
@pytest.mark.parametrize("options", [{}, {"partition_by": "state"}, {"reducers": 3, "total_order": True}], ids=str)
def test_parts_roll_over_in_order(format, options):
    job, table, limit, outputs = Job(order_by=["state", "day"]), sales(12_000), 40 << 10, []
    for name, resources in ("a", {"threads": 1}), ("b", {"threads": 3, "memory": "300K"}):
        paths = job.run(table, name, format=format, max_file_size="40K", **options, **resources).paths
        outputs.append([Path(path).read_bytes() for path in paths])
    sizes = list(map(len, outputs[0]))
    assert outputs[0] == outputs[1] and max(sizes) <= limit and 3 < len(sizes) < 1.5 * sum(sizes) / limit + 3
    assert paths == sorted(paths) or "partition_by" in options
    rows = [row for path in paths for row in Job(values=["id", "note"]).rows(path)]
    assert rows == list(job.then(Job(values=["id", "note"])).rows(table))
    if format:
        assert sorted(duckdb.sql(f"SELECT id, note FROM 'b/**/*.{format}'").fetchall()) == sorted(rows)
    job.run(table, "b", format=format, max_file_size="1G", overwrite=True, **options)


def test_a_row_past_the_limit_has_a_file_of_its_own():
    table = pa.table({"n": [1, 2, 3], "s": ["a", 'b"\n' * 200, "c"]})
    paths = Job().run(table, "out", format="csv", max_file_size=100).paths
    assert [list(Job(values="n").rows(path)) for path in paths] == [[(1,)], [(2,)], [(3,)]]
    assert len(Job(where=col("n") > 3).run(table, "none", format="csv", max_file_size=100).paths) == 1


def test_a_limit_that_cannot_be_kept_is_refused():
    for output, options in [(None, {}), ("out", {"format": SequenceFileOutput()}), ("out", {"max_file_size": 0})]:
        with pytest.raises(JobError, match="max_file_size"):
            Job().run(sales(1), output, **{"max_file_size": "1M", **options})
    assert os.listdir() == []


def page_indexes(path):
    """Gives each chunk's column index, and its pages' first rows and bytes."""
    data, found = Path(path).read_bytes(), []
    for group in map(Struct, footer_of(data).items(File.GROUPS)):
        for chunk in map(Struct, group.items(Group.CHUNKS)):
            pages = map(Struct, Struct(data[chunk[4] :][: chunk[5]]).items(1))
            found.append((data[chunk[6] :][: chunk[7]], [(page[3], data[page[1] :][: page[2]]) for page in pages]))
    return found


@pytest.mark.parametrize("held", [0, 1 << 20])
def test_page_indexes_are_those_that_pyarrow_writes(held, monkeypatch):
    monkeypatch.setattr(stitching, "HELD_INDEXES", held)
    table, options = sales(3000), {"write_page_index": True, "data_page_size": 500, "write_batch_size": 100}
    pq.write_table(table, "whole.parquet", row_group_size=1000, **options)
    with open("stitched.parquet", "wb") as file:
        stitcher = stitching.Stitcher(file.write, (), ())
        for start in range(0, 3000, 1000):
            sinks = [pa.BufferOutputStream(), pa.BufferOutputStream()]
            for sink, places in zip(sinks, [[0, 1], [2, 3]], strict=True):
                pq.write_table(table.slice(start, 1000).select(places), sink, **options)
            stitcher.add(strip_of(sink.getvalue()) for sink in sinks)
        stitcher.finish(footer_of(Path("whole.parquet").read_bytes()))
    assert page_indexes("stitched.parquet") == page_indexes("whole.parquet")
    assert pq.read_table("stitched.parquet") == table


def test_a_jobs_parquet_has_statistics_and_page_indexes():
    Job(order_by="id").write(sales(50_000), "out.parquet")
    group = pq.read_metadata("out.parquet").row_group(0)
    assert all(one.has_column_index and one.has_offset_index for one in map(group.column, range(4)))
    assert (group.column(1).statistics.min, group.column(1).statistics.max) == (0, 49_999)
    assert pl.scan_parquet("out.parquet").filter(pl.col("id") == 45_678).collect().height == 1


@pytest.mark.parametrize("threads", [1, 3])
def test_row_groups_share_their_memory_and_no_values(threads):
    """Each stretch of rows is long in another column."""
    rows = range(70_000)
    columns = {name: [f"{n}{'x' * 300 * (n // 9000 % 3 == at)}" for n in rows] for at, name in enumerate("abc")}
    Job().write(table := pa.table(columns), "out.parquet", memory="64M", threads=threads)
    assert pq.read_table("out.parquet") == table and pq.read_metadata("out.parquet").num_row_groups > 2


@pytest.mark.parametrize("keys", ["text", "ordered", "numbers"])
@pytest.mark.parametrize(("folders", "size"), [(3, 10), (400, 10), (5, 30_000)])
def test_rows_that_nothing_orders_keep_their_places_in_each_folder(keys, folders, size, resources, tmp_path):
    chance, rows = random.Random(folders), 600_000 // (size + 10)
    numbers = pa.array([int(folders * chance.random() ** 3) if at % 50 else None for at in range(rows)])
    texts = numbers.cast(pa.string())
    key = {"text": texts, "ordered": texts.cast(pa.dictionary(pa.int32(), pa.string(), True)), "numbers": numbers}[keys]
    table = pa.table({"k": key, "at": range(rows), "filler": [chance.randbytes(size) for _ in range(rows)]})
    result = Job().run(table, tmp_path / "lake", format="parquet", partition_by="k", **resources)
    expected = {}
    for row, text in zip(table.drop_columns("k").to_pylist(), texts.to_pylist(), strict=True):
        expected.setdefault(f"k={text or '__HIVE_DEFAULT_PARTITION__'}", []).append(row)
    assert {path.split("/")[-2]: pq.ParquetFile(path).read().to_pylist() for path in result.paths} == expected
    assert result.counters["rows_written"] == rows


@pytest.mark.parametrize("format", ["parquet", "csv"])
@pytest.mark.parametrize("key", [col("k").nulls_last(), col("k").desc(), col("k").desc().nulls_last()], ids=repr)
def test_a_folders_name_does_not_depend_on_how_its_column_is_ordered(key, format):
    table = pa.table({"k": ["x", None, "y"], "v": [1, 2, 3]})
    Job(order_by=key, values=[key, "v"]).run(table, "lake", format=format, partition_by="k")
    assert list(Job(order_by="v", values=["k", "v"]).rows("lake")) == [("x", 1), (None, 2), ("y", 3)]
