"""The chunks that mrcore encodes itself, as other engines read them: values, statistics and page indexes."""

import math
import random
import struct
from decimal import Decimal
from itertools import pairwise

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from mrcore import Job, OutputError, col
from mrcore._native.parquet.thrift import Struct

ROWS = 45_000
INTEGERS = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
COUNTS = [pa.date32(), pa.time32("ms"), pa.time64("us"), pa.timestamp("ms"), pa.timestamp("ns", "UTC")]
DECIMALS = [pa.decimal128(9, 2), pa.decimal128(18, 0), pa.decimal32(4, 1), pa.decimal64(9, 3), pa.decimal64(18, 3)]
STRINGS = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]
TYPES = [*INTEGERS, pa.float32(), pa.float64(), *COUNTS, *DECIMALS, *STRINGS]
# Each gives every row the number of its value, or the rows that are null.
ORDERS = {
    "few": lambda numbers: numbers.integers(0, 3, ROWS),
    "some": lambda numbers: numbers.integers(0, 700, ROWS),
    "runs": lambda numbers: np.repeat(numbers.integers(0, 300, ROWS), numbers.integers(1, 40, ROWS))[:ROWS],
    "all": lambda numbers: numbers.integers(0, 4000, ROWS),
}
NULLS = {
    "none": lambda numbers: np.zeros(ROWS, bool),
    "half": lambda numbers: numbers.random(ROWS) < 0.5,
    "stretches": lambda numbers: np.repeat(numbers.random(ROWS) < 0.5, numbers.integers(1, 200, ROWS))[:ROWS],
    "a page": lambda numbers: np.arange(ROWS) < 21_000,
    "nearly all": lambda numbers: numbers.random(ROWS) < 0.9997,
    "all": lambda numbers: np.ones(ROWS, bool),
}


def values_of(type, chance, count=4000):
    """The first two are the ends of its range, if it has any."""
    if type in STRINGS:
        texts = (
            "".join(chance.choices("a\0é€", k=chance.choice([0, 1, 3, 8, 12, 27, 28, 29, 40]))) for _ in range(count)
        )
        return pa.array(texts, pa.string()).cast(type)
    if pa.types.is_floating(type):
        return pa.array([-math.inf, math.inf, *(chance.uniform(-1e9, 1e9) for _ in range(count))], type)
    if type in DECIMALS:
        low, high = 1 - 10**type.precision, 10**type.precision - 1
    elif type in COUNTS:
        low, high = -700_000 * (not pa.types.is_time(type)), 2_000_000
    else:
        limits = np.iinfo(type.to_pandas_dtype())
        low, high = limits.min, limits.max
    numbers = [low, high, *(chance.randint(low, high) for _ in range(count))]
    return pa.array([Decimal(one).scaleb(-type.scale) for one in numbers] if type in DECIMALS else numbers, type)


def chunks_of(path):
    metadata = pq.read_metadata(path)
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    return [[group.column(place) for group in groups] for place in range(metadata.num_columns)]


def page_indexes(path):
    """Gives the column index, or None, and the offset index of each chunk of the first row group."""
    data = path.read_bytes()
    footer = Struct(data[-8 - int.from_bytes(data[-8:-4], "little") :])
    chunks = map(Struct, Struct(footer.items(4)[0]).items(1))
    return [[Struct(data[chunk[at] :][: chunk[at + 1]]) if at in chunk else None for at in (6, 4)] for chunk in chunks]


@pytest.mark.parametrize("type", TYPES, ids=str)
def test_values_and_statistics_are_as_pyarrow_writes_them(type, tmp_path):
    numbers, values = np.random.default_rng(1), values_of(type, random.Random(1))
    columns = {
        f"{order}, {nulls}": values.take(pa.array(ORDERS[order](numbers), mask=NULLS[nulls](numbers)))
        for order in ORDERS
        for nulls in NULLS
    }
    table, ours, theirs = pa.table(columns), tmp_path / "ours.parquet", tmp_path / "theirs.parquet"
    Job().write(table, ours, memory="1G")
    pq.write_table(table, theirs, store_decimal_as_integer=True)
    assert pq.read_table(ours).equals(table)
    assert pl.read_parquet(ours).equals(pl.read_parquet(theirs))
    by_duckdb = [duckdb.sql(f"FROM '{path}'").arrow().read_all() for path in (ours, theirs)]
    assert by_duckdb[0].equals(by_duckdb[1])
    for [own], [other] in zip(chunks_of(ours), chunks_of(theirs), strict=True):
        assert own.statistics.equals(other.statistics)


@pytest.mark.parametrize("order", ["ascending", "descending", None])
def test_page_indexes_are_as_pyarrow_writes_them(order, tmp_path):
    chance, mask = random.Random(2), np.arange(70_000) // 20_000 == 1
    columns = {str(type): values_of(type, chance, 70_000)[:70_000] for type in [*INTEGERS[2:], pa.float64()]}
    columns["text"] = pc.cast(columns["int32"], pa.string())
    for name, values in columns.items():
        columns[name] = pc.if_else(mask, None, values.sort(order) if order else values)
    Job().write(table := pa.table(columns), ours := tmp_path / "ours.parquet", memory="1G")
    options = {"write_page_index": True, "use_dictionary": False, "write_batch_size": 20_000, "data_page_size": 0}
    pq.write_table(table, theirs := tmp_path / "theirs.parquet", **options)
    data = ours.read_bytes()
    for (own, offsets), (other, _), [chunk] in zip(
        page_indexes(ours), page_indexes(theirs), chunks_of(ours), strict=True
    ):
        assert [own[field] for field in range(1, 6)] == [other[field] for field in range(1, 6)]
        pages = list(map(Struct, offsets.items(1)))
        assert [page[3] for page in pages] == [0, 20_000, 40_000, 60_000]
        assert pages[0][1] == chunk.data_page_offset
        assert all(one[1] + one[2] == after[1] for one, after in pairwise(pages))
        assert all((header := Struct(data[page[1] :])).size + header[3] == page[2] for page in pages)


@pytest.mark.parametrize("codec", ["snappy", "gz", "zst", "lz4"])
def test_a_column_goes_on_once_its_dictionary_is_full(codec, tmp_path):
    numbers = np.concatenate([np.zeros(150_000, int), np.arange(90_000)])
    texts = pc.cast(pa.array(numbers), pa.string())
    table = pa.table({"number": numbers, "text": texts, "long": pc.binary_repeat(texts, 9)})
    Job().write(table, path := tmp_path / "out.parquet", format=f"parquet.{codec}", memory="1G")
    assert pq.read_table(path).equals(table) and pl.read_parquet(path).equals(pl.from_arrow(table))
    assert duckdb.sql(f"SELECT sum(number), count(DISTINCT long) FROM '{path}'").fetchall() == [(numbers.sum(), 90_000)]
    assert all(chunk.has_dictionary_page for [chunk] in chunks_of(path))


@pytest.mark.parametrize("codec", ["snappy", "gz", "zst", "lz4"])
@pytest.mark.parametrize(("rows", "size"), [(60_000, 32), (3000, 2000), (3, 3_000_000)])
def test_large_pages_that_do_not_compress(rows, size, codec, tmp_path):
    chance = random.Random(rows)
    table = pa.table({"noise": [chance.randbytes(size) if row % 11 else None for row in range(rows)]})
    Job().write(table, tmp_path / "one.parquet", format=f"parquet.{codec}")
    [part] = Job().run(table, tmp_path / "folder", format=f"parquet.{codec}").paths
    assert pq.read_table(tmp_path / "one.parquet").equals(table) and pq.read_table(part).equals(table)


def mixed_table(rows, has_bools):
    numbers = np.random.default_rng(3)
    texts = pc.cast(pa.array(numbers.integers(0, 500, rows), mask=numbers.random(rows) < 0.2), pa.string())
    columns = {f"n{at}": numbers.integers(0, 10**at, rows, np.int32) for at in (1, 2, 4, 9)}
    columns |= {"text": texts, "rare": pa.array(numbers.random(rows), mask=np.arange(rows) % 9000 != 1)}
    return pa.table(columns | ({"bool": numbers.random(rows) < 0.5} if has_bools else {}))


@pytest.mark.parametrize("has_bools", [False, True])
def test_columns_that_are_encoded_batch_by_batch_equal_those_that_are_held(has_bools, tmp_path):
    table, files = mixed_table(200_000, has_bools), set()
    for memory, threads in [("32M", 1), ("32M", 3), ("1G", 1), ("1G", 4)]:
        Job().write(table, path := tmp_path / f"{memory}{threads}.parquet", memory=memory, threads=threads)
        files.add(path.read_bytes())
    assert len(files) == 1 and pq.read_table(path).equals(table)


@pytest.mark.parametrize("has_bools", [False, True])
def test_row_groups_of_many_batches(has_bools, tmp_path):
    Job().write(table := mixed_table(1_500_000, has_bools), path := tmp_path / "o.parquet", memory="128M", threads=4)
    assert pq.read_metadata(path).num_row_groups > 2 and pq.read_table(path).equals(table)
    query = "SELECT sum(n9), count(text), max(text), count(rare) FROM {} WHERE n9 < 1000000"
    assert duckdb.sql(query.format(f"'{path}'")).fetchall() == duckdb.sql(query.format('"table"')).fetchall()


def test_a_bad_batch_ends_those_that_wait_for_it(tmp_path):
    numbers = np.where(np.arange(4_000_000) == 500_000, 2**62, 1)
    with pytest.raises(OutputError, match=r"output row 500001, column n: .* does not fit"):
        Job(values=[(col("n") * 4).alias("n")]).write({"n": numbers}, tmp_path / "o.parquet", memory="128M", threads=4)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", [1, 2, 3, 255, 256, 257, 2**12 + 1, 2**15 + 1])
def test_indices_of_each_width(count, tmp_path):
    numbers = np.concatenate([np.zeros(150_000, np.int32), np.arange(count + 41, dtype=np.int32) % count])
    Job().write(table := pa.table({"n": numbers}), path := tmp_path / "out.parquet", memory="1G")
    assert pq.read_table(path).equals(table)
    assert duckdb.sql(f"FROM '{path}'").fetchnumpy()["n"].tolist() == numbers.tolist()


def test_no_reader_is_told_to_skip_a_nan_a_zero_or_a_long_string(tmp_path):
    table = pa.table({"nan": [1.0, math.nan], "zero": [0.0, 0.0], "minus": [-0.0, -0.0], "long": ["a", "b" * 5000]})
    Job().write(table, path := tmp_path / "out.parquet")
    nan, zero, minus, long = (chunk.statistics for [chunk] in chunks_of(path))
    assert not nan.has_min_max and not long.has_min_max
    assert [index is None for index, _ in page_indexes(path)] == [True, False, False, True]
    assert {struct.pack("dd", one.min, one.max) for one in (zero, minus)} == {struct.pack("dd", -0.0, 0.0)}
    assert duckdb.sql(f"SELECT count(*) FROM '{path}' WHERE nan > 2 AND long > 'b'").fetchall() == [(1,)]


def test_both_zeros_stay_apart_in_a_dictionary(tmp_path):
    Job().write(pa.table({"x": [0.0, -0.0, math.nan] * 100}), path := tmp_path / "out.parquet")
    assert list(map(str, pq.read_table(path)["x"].to_pylist())) == ["0.0", "-0.0", "nan"] * 100


def test_a_column_that_may_not_be_null_has_no_levels(tmp_path):
    schema = pa.schema([pa.field("n", pa.int64(), False), pa.field("s", pa.string(), False)])
    table = pa.table([range(ROWS), ["a", "b", "c"] * (ROWS // 3)], schema=schema)
    Job().write(table, path := tmp_path / "out.parquet")
    assert pq.read_table(path).equals(table)
    with pytest.raises(OutputError, match=r"\bn\b.*null"):
        Job().write(pa.table([[1, None], ["a", "b"]], schema=schema), tmp_path / "bad.parquet")


@pytest.mark.parametrize(("digits", "number"), [(9, 2**31), (18, 2**63), (18, -(2**64))])
def test_a_decimal_that_outgrows_its_type_is_not_cut_short(digits, number, tmp_path):
    column = pa.array([Decimal(number)], pa.decimal128(38, 0)).view(pa.decimal128(digits, 0))
    with pytest.raises(OutputError, match="more digits than its type"):
        Job().write(pa.table({"d": column}), tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())
