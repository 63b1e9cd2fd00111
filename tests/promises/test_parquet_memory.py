"""The memory budget with Parquet of many shapes, measured in a process of its own."""

import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from measuring import ALLOWANCE, MIB, measured


@pytest.mark.slow
@measured
@pytest.mark.parametrize(("budget", "threads", "row_group"), [(32, 2, 10**7), (64, 16, 50_000)])
def test_parquet_is_sorted_within_the_budget_and_the_import(budget, threads, row_group, alone):
    alone(f"""
        import numpy, pyarrow, pyarrow.parquet
        numbers = {{f"n{{at}}": numpy.random.default_rng(at).integers(0, 2**60, 2_000_000) for at in range(6)}}
        table = pyarrow.table(numbers | {{"text": pyarrow.array(numbers["n1"]).cast("string")}})
        pyarrow.parquet.write_table(table, "in.parquet", row_group_size={row_group})
        print(0)
    """)
    written, growth = alone(f"""
        import pyarrow.parquet
        before = peak()
        result = Job(order_by="n0").write("in.parquet", "out.parquet", memory="{budget}M", threads={threads})
        print((result.counters["rows_written"], peak() - before))
    """)
    assert written == 2_000_000
    assert growth < budget + ALLOWANCE


PARQUET_JOBS = {
    "sort": "Job(order_by='k').write('in.parquet', **output)",
    "group": "Job(group_by='k', reduce=mrcore.first()).write('in.parquet', **output)",
    "join": "mrcore.join(Job(group_by='k'), Job(group_by='k')).write(['in.parquet', 'keys.parquet'], **output)",
    "window": "Job(group_by='half', order_by='k', window=col('k').lag()).write('in.parquet', **output)",
}


def growth_of(alone, job):
    """Returns the rows written, and the MiB that the job takes beyond the import of pyarrow, at a budget of 32M."""
    return alone(f"""
        from mrcore._formats.parquet import pyarrow
        pyarrow()
        import pyarrow.parquet
        before, output = peak(), dict(output="out.parquet", memory="32M", threads=4)
        print(({job}.counters["rows_written"], peak() - before))
    """)


@pytest.mark.slow
@measured
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("job", PARQUET_JOBS)
def test_the_budget_holds_for_parquet_of_any_shape(job, seed, alone, tmp_path):
    """Every table takes 150 MB once it is expanded. Pages are of the usual size, since a reader holds whole ones."""
    chance = random.Random(f"{job} {seed}")
    row_size, distinct = [150, 2000, 20_000, 200_000][seed], chance.choice([1, 10, 10**6])
    columns, rows = chance.choice([1, 3, 10] if seed < 2 else [1, 10, 100]), 150_000_000 // row_size
    size, distinct = row_size // columns, min(distinct, rows)
    group_rows = max(rows // chance.choice([1, 10, 300] if distinct * columns < 1000 else [30, 300]), 1)
    words = pa.array([b"%09d" % n + b"x" * (size - 9) for n in range(distinct)])
    texts = words.take([n * 7 % distinct for n in range(rows)])
    keys = {"k": [n * 7_654_321 % rows for n in range(rows)], "half": [n % 2 for n in range(rows)]}
    table = pa.table(keys | {f"c{at}": texts for at in range(columns)})
    pq.write_table(table, tmp_path / "in.parquet", group_rows, write_batch_size=(1 << 18) // size)
    pq.write_table(table.select(["k"]), tmp_path / "keys.parquet")
    written, growth = growth_of(alone, PARQUET_JOBS[job])
    assert written == rows
    assert growth < 32 + ALLOWANCE, (size, distinct, columns, group_rows)


@pytest.mark.slow
@measured
@pytest.mark.parametrize("form", ["dictionary", "after short rows", "in lists", "prefixes", "duckdb"])
def test_the_budget_holds_for_a_small_parquet_file_of_long_strings(form, alone, tmp_path):
    picks = [10] * 500_000 * (form == "after short rows") + [n % 10 for n in range(10_000)]
    texts, options = pa.array([*("x" * 20_000 + str(n) for n in range(10)), ""]).take(picks), {}
    if form == "in lists":
        texts = pa.ListArray.from_arrays(range(0, len(texts) + 1, 10), texts)
    if form == "prefixes":
        options = {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}}
    table = pa.table({"k": range(len(texts)), "text": texts})
    if form == "duckdb":
        duckdb.from_arrow(table).write_parquet(str(tmp_path / "in.parquet"))
    else:
        pq.write_table(table, tmp_path / "in.parquet", **options)
    written, growth = growth_of(alone, PARQUET_JOBS["sort"])
    assert written == len(texts)
    assert growth < 32 + ALLOWANCE


@pytest.mark.slow
@measured
@pytest.mark.parametrize(("budget", "columns"), [(32, 80), (128, 10), (256, 20)])
def test_the_budget_holds_for_columns_that_are_large_by_turns(budget, columns, alone):
    written, growth = alone(f"""
        import os, pyarrow.parquet
        def rows():
            for at in range(300_000):
                yield *[""] * (turn := at * {columns} // 300_000), os.urandom(500).hex(), *[""] * ({columns - 1} - turn)
        before, job = peak(), Job(columns={{f"c{{at}}": str for at in range({columns})}})
        result = job.write(rows(), "out.parquet", memory="{budget}M", threads=16)
        print((result.counters["rows_written"], peak() - before))
    """)
    assert written == 300_000
    assert growth < budget + ALLOWANCE


@pytest.mark.slow
@measured
@pytest.mark.parametrize(("columns", "groups"), [(200, 500), (5, 20_000)])
def test_a_parquet_footer_is_held_once(columns, groups, alone, tmp_path):
    pq.write_table(pa.table({f"c{at}": range(2 * groups) for at in range(columns)}), tmp_path / "in.parquet", 2)
    written, growth = growth_of(alone, "Job(order_by='c3', values='c3').write('in.parquet', **output)")
    assert written == 2 * groups
    assert growth < 32 + pq.read_metadata(tmp_path / "in.parquet").serialized_size / MIB


@pytest.mark.slow
@measured
@pytest.mark.parametrize("line", ['{"k%d":1}', '{"object":{"k%d":1}}', '{"list":[{"k%d":1}]}'])
def test_the_budget_holds_for_json_with_many_keys_to_parquet(line, alone, tmp_path):
    (tmp_path / "in.jsonl").write_text("".join(line % (n % 3000) + "\n" for n in range(9000)))
    written, growth = growth_of(alone, "Job().write('in.jsonl', **output)")
    assert written == 9000
    assert growth < 32 + ALLOWANCE
