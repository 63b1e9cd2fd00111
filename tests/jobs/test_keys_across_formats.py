"""One table's copies in several formats match each other, with nothing declared."""

import io
from datetime import datetime
from itertools import permutations

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from mrcore import InputError, Job, JobError, OutputError, Parquet, col, count, diff, first, join

BY_K = Job(group_by="k")
COLUMNS = {
    "time": "TIME '09:30:00' + to_milliseconds(n * 500)",
    "uuid": "md5(n::TEXT)::UUID",
    "interval": "to_months(n * 13) + to_days(n % 3) + to_milliseconds(n // 2 * 90_000_050)",
}
FORMATS = {"csv": "csv", "jsonl": "json", "parquet": "parquet"}


@pytest.fixture
def copies(tmp_path):
    def copies(kind):
        rows = f"SELECT n, {COLUMNS[kind]} k FROM (SELECT range::INT n FROM range(5))"
        for suffix, format in FORMATS.items():
            duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/t.{suffix}' (FORMAT {format})")
        return {suffix: tmp_path / f"t.{suffix}" for suffix in FORMATS}

    return copies


@pytest.mark.parametrize("how", ["inner", "outer"])
@pytest.mark.parametrize("kind", ["time", "uuid"])
def test_each_row_meets_its_copy(copies, kind, how):
    for paths in permutations(copies(kind).values(), 2):
        assert sorted(row[1:] for row in join(BY_K, BY_K, how=how).rows(paths)) == [(n, n) for n in range(5)], paths
        assert list(diff(BY_K, BY_K).rows(paths)) == [], paths


@pytest.mark.parametrize("kind", COLUMNS)
def test_no_value_differs_from_its_copy(copies, kind):
    for paths in permutations(copies(kind).values(), 2):
        assert list(diff(Job(group_by="n"), Job(group_by="n")).rows(paths)) == [], paths


@pytest.mark.parametrize("kind", ["time", "uuid"])
def test_a_column_that_is_declared_as_text_has_its_usual_text(copies, kind):
    path, declared = copies(kind)["parquet"], Job(columns={"n": int, "k": str})
    expected = [(n, str(k)) for n, k in duckdb.sql(f"FROM '{path}'").fetchall()]
    assert list(Job(input=Parquet(types={"k": str})).rows(path)) == expected
    assert list(declared.rows(pq.read_table(path))) == expected
    assert list(Job().then(declared).rows(path)) == list(Job(order_by="n").then(declared).rows(path)) == expected


def test_an_interval_is_written_as_duckdb_writes_it(copies):
    paths = copies("interval")
    Job().write(paths["parquet"], out := io.BytesIO(), format="csv")
    assert out.getvalue() == paths["csv"].read_bytes()


@pytest.mark.parametrize("filler", [0, 60_000])
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_json_with_numbers_both_quoted_and_bare_matches_both(tmp_path, format, filler):
    (left := tmp_path / "left.jsonl").write_text('{"k":1}\n' * filler + '{"k":7}\n{"k":8}\n{"k":"7"}\n')
    duckdb.sql(f"COPY (VALUES (7), (8)) TO '{(right := tmp_path / f'right.{format}')}'")
    job = join(BY_K, Job(group_by=0))
    assert [int(k) for (k,) in job.rows([left, right])] == [7, 7, 8]
    left.write_text('{"k":1}\n' * filler + '{"k":7}\n{"k":8}\n{"k":"x"}\n')
    with pytest.raises(InputError, match="'x'"):
        list(job.rows([left, right]))


def test_json_with_a_number_among_words_matches_as_text(tmp_path):
    (left := tmp_path / "left.jsonl").write_text('{"k":"a"}\n{"k":"b"}\n{"k":7}\n')
    (right := tmp_path / "right.csv").write_text("k,w\n7,1\na,2\n")
    assert list(join(BY_K, BY_K).rows([left, right])) == [("7", 1), ("a", 2)]


def saved(folder, name, rows):
    path = folder / name
    duckdb.sql(f"COPY ({rows}) TO '{path}' (FORMAT {FORMATS[path.suffix[1:]]})")
    return path


UPSERTED = {
    "time": COLUMNS["time"],
    "uuid": "printf('%08x-0000-4000-8000-00000000abcd', n * 11)::UUID",
    "unsigned": "18000000000000000000::UBIGINT + n::UBIGINT",
    "float32": "(n / 10)::FLOAT",
    "date": "DATE '1969-12-29' + n",
}


@pytest.mark.parametrize("presorted", [False, True])
@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize("kind", UPSERTED)
def test_changes_in_text_replace_the_rows_of_a_parquet_file(kind, format, presorted, tmp_path):
    rows = f"SELECT {UPSERTED[kind]} k, k also, '{{}}' v FROM (SELECT range::INT n FROM range({{}}))"
    base = saved(tmp_path, "base.parquet", rows.format("old", "0, 4"))
    changes = saved(tmp_path, f"changes.{format}", rows.format("new", "2, 6"))
    Job(group_by="k", reduce=first(), presorted=presorted).write([changes, base], out := tmp_path / "out.parquet")
    found, expected = (
        duckdb.sql(f"FROM '{out}'"),
        duckdb.sql(f"{rows.format('old', 2)} UNION ALL {rows.format('new', '2, 6')}"),
    )
    assert (found.types, found.fetchall()) == (expected.types, expected.fetchall())


def test_nested_columns_keep_their_type_beside_json(tmp_path):
    rows = "SELECT range id, {{'a': id, 'b': 'x'}} t, [id, NULL] l FROM range({})"
    paths = [saved(tmp_path, "base.parquet", rows.format(2)), saved(tmp_path, "more.jsonl", rows.format("2, 4"))]
    Job().write(paths, out := tmp_path / "out.parquet")
    assert duckdb.sql(f"FROM '{out}'").fetchall() == duckdb.sql(rows.format(4)).fetchall()
    Job().write(paths, text := io.BytesIO(), format="jsonl")
    assert text.getvalue() == saved(tmp_path, "all.jsonl", rows.format(4)).read_bytes()
    with_csv = [*paths, saved(tmp_path, "last.csv", "SELECT 4 id, '[4]' l")]
    texts = [text for (text,) in Job(values=["l"]).rows(with_csv, types={"l": str})]
    assert texts == ["[0,null]", "[1,null]", "[2,null]", "[3,null]", "[4]"]
    paths[1].write_text('{"id": 2, "t": {"a": 1, "unknown": 2}}\n')
    with pytest.raises(OutputError, match=r"column t: .* does not fit"):
        Job().write(paths, tmp_path / "other.parquet")


@pytest.mark.parametrize(
    ("stored", "text", "cause"),
    [
        ("[1]", "[2]", "column k is list.*cannot be read as"),
        ("INTERVAL 1 DAY", "2 days", "cannot be read as"),
        ("uuid()", "12-34", r"is not a UUID; .* in .*base\.parquet with types="),
        ("'abc'::BLOB", "616263", "column k is binary.*cannot be read as"),
        ("DATE '2020-01-01'", "2020-01-01 10:30:00", "has a time of day.*datetime"),
        ("0.5::FLOAT", "0.1000000001", "more digits than a float of 32 bits.*float"),
        ("TIME '09:30'", "09:30:00.0000001", "is not a time of day in whole units"),
        ("TIME '09:30'", "25:00", "is not a time of day"),
        ("1", "0.5", r"not a whole number.*another type than it has in .*base\.parquet"),
    ],
)
def test_text_that_the_other_files_type_cannot_hold_is_refused(stored, text, cause, tmp_path):
    (more := tmp_path / "more.csv").write_text(f"n,k\n1,{text}\n")
    with pytest.raises(InputError, match=cause):
        list(Job().rows([saved(tmp_path, "base.parquet", f"SELECT 0 n, {stored} k"), more]))


@pytest.mark.parametrize("other", ["t.csv", "t.jsonl", "text.parquet"])
@pytest.mark.parametrize("spelling", ["upper(k::TEXT)", "replace(k::TEXT, '-', '')", "'{' || k || '}'"])
def test_a_uuid_matches_its_text_however_that_is_spelled(spelling, other, tmp_path):
    rows = f"SELECT n, {COLUMNS['uuid']} k FROM (SELECT range::INT n FROM range(5))"
    texts = f"SELECT n, {spelling} k FROM ({rows}) UNION ALL SELECT 9, 'unknown'"
    for paths in permutations([saved(tmp_path, "t.parquet", rows), saved(tmp_path, other, texts)]):
        assert sorted(row[1:] for row in join(BY_K, BY_K).rows(paths)) == [(n, n) for n in range(5)]
        assert len(list(join(BY_K, BY_K, how="outer").rows(paths))) == 6


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_float_of_32_bits_matches_the_numbers_that_spell_it_and_no_others(format, tmp_path):
    narrow = saved(tmp_path, "t.parquet", "SELECT unnest([0.1, 1e20, 16777216]::FLOAT[]) k")
    spelled = "[0.1, 0.100000001, 0.10000000149011612, 0.1000000001, 1e20, 16777216, 16777217]"
    text = saved(tmp_path, f"t.{format}", f"SELECT unnest({spelled}::DOUBLE[]) k, unnest(range(7)) n")
    assert [n for _, n in join(BY_K, BY_K).rows([narrow, text])] == [0, 1, 2, 5, 4]
    fitting = saved(tmp_path, f"fitting.{format}", "SELECT unnest([0.1, 0.100000001, 0.2]::DOUBLE[]) k")
    assert list(Job(where=col("k") == 0.1, reduce=count()).rows([narrow, fitting])) == [(3,)]


def test_text_is_not_guessed_to_be_a_spelling_of_bytes(tmp_path):
    paths = [saved(tmp_path, name, "SELECT 'abc'::BLOB k") for name in ("t.parquet", "t.csv")]
    with pytest.raises(JobError, match="can never match"):
        list(join(BY_K, BY_K).rows(paths))
    assert list(join(BY_K, BY_K).rows(paths, types={"k": str})) == [("abc",)]


@pytest.mark.parametrize(
    ("fitting", "other"),
    [("[-128, 127]::TINYINT[]", "[128]"), ("[{'a': 4294967295::UINTEGER}]", '[{"a":-1}]'), ("[0.1::FLOAT]", "[1e50]")],
)
def test_json_takes_the_narrow_types_within_a_nested_column(fitting, other, tmp_path):
    paths = [saved(tmp_path, name, f"SELECT {fitting} k") for name in ("t.parquet", "t.jsonl")]
    Job().write(paths, out := tmp_path / "out.parquet")
    assert pq.read_table(out).to_pylist() == pq.read_table(paths[0]).to_pylist() * 2
    paths[1].write_text(f'{{"k": {other}}}')
    with pytest.raises(OutputError, match=r"does not fit the type list<.*cast\(str\)"):
        Job().write(paths, tmp_path / "other.parquet")


def test_whole_numbers_that_pandas_wrote_as_floats_match_their_text(tmp_path):
    pd.DataFrame({"k": [1, None, 20], "a": [7, 8, 9]}).to_csv(numbers := tmp_path / "t.csv", index=False)
    texts = saved(tmp_path, "t.parquet", "SELECT unnest(['1', '2', '20.0']) k")
    assert list(join(BY_K, BY_K).rows([texts, numbers])) == [("1", 7), ("20.0", 9)]


def test_sums_in_other_currencies_are_not_the_same(tmp_path):
    paths = [tmp_path / "old.csv", tmp_path / "new.csv"]
    paths[0].write_text("id,k\n1,$5\n2,$7.50\n3,$1\n")
    paths[1].write_text("id,k\n1,€5\n2,£7.50\n3,$1\n")
    assert [row[0] for row in diff(Job(group_by="id"), Job(group_by="id")).rows(paths)] == [1, 2]
    assert list(join(BY_K, BY_K).rows(paths)) == [("$1", 3, 3)]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_times_with_no_zone_are_compared_with_instants_only_in_a_named_zone(format, tmp_path):
    local = saved(tmp_path, "t.parquet", "SELECT 1 k, TIMESTAMP '2024-01-01 09:00' t")
    paths = [local, saved(tmp_path, f"t.{format}", "SELECT 1 k, '2024-01-01T08:00:00.000Z' t")]
    with pytest.raises(InputError, match=r"column t: one side's times have a time zone.*time_zone"):
        list(diff(BY_K, BY_K).rows(paths))
    assert list(diff(BY_K, BY_K).rows(paths, time_zone="Europe/Paris")) == []
    assert len(list(diff(BY_K, BY_K).rows(paths, time_zone="UTC"))) == 1


def test_maps_and_json_columns_do_not_differ_from_their_json_lines(tmp_path):
    rows = """SELECT 1 k, MAP {'a': 0, 'b': 1} m, MAP {7: 'x'} numbered, '{"a": 0}'::JSON j"""
    old, same = saved(tmp_path, "t.parquet", rows), saved(tmp_path, "t.jsonl", rows)
    assert list(diff(BY_K, BY_K).rows([old, same])) == []
    for other in rows.replace("'b': 1", "'b': 2"), rows.replace('"a": 0', '"a": 1'):
        assert len(list(diff(BY_K, BY_K).rows([old, saved(tmp_path, "other.jsonl", other)]))) == 1


def test_codes_are_in_a_range_of_text_as_text_is(tmp_path):
    rows = "SELECT unnest(['01', '0100', '02', '45', '4510', '50']) code, 0 n"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/folders' (FORMAT parquet, PARTITION_BY code)")
    job = Job(where=(col("code") >= "45") & (col("code") < "46"), values="code")
    for path in saved(tmp_path, "t.parquet", rows), saved(tmp_path, "t.csv", rows), tmp_path / "folders":
        assert list(job.rows(path)) == [("45",), ("4510",)]
    assert list(Job(where=col("code") > 99, values="code").rows(tmp_path / "t.csv")) == [("0100",), ("4510",)]


@pytest.mark.parametrize("how", ["left", "outer"])
def test_negative_keys_meet_unsigned_ones_on_their_way_to_parquet(how, tmp_path):
    (left := tmp_path / "l.csv").write_text("k,a\n-1,x\n1,y\n")
    (right := tmp_path / "r.csv").write_text(f"k,b\n1,p\n{2**64 - 1},q\n")
    join(Job(group_by="k"), Job(group_by="k"), how).write([left, right], out := tmp_path / "out.parquet")
    expected = [(-1, "x", None), (1, "y", "p"), (2**64 - 1, None, "q")][: 2 + (how == "outer")]
    assert duckdb.sql(f"FROM '{out}'").fetchall() == expected


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_the_advice_for_keys_with_and_without_a_zone_works(format, tmp_path):
    paths, job = [tmp_path / f"{side}.{format}" for side in "lr"], join(Job(group_by="t"), Job(group_by="t"))
    for path, time in zip(paths, ["TIMESTAMP '2020-01-01 01:00'", "TIMESTAMPTZ '2020-01-01 00:00+00'"], strict=True):
        duckdb.sql(f"COPY (SELECT {time} t, 'x' {path.stem}) TO '{path}'")
    with pytest.raises(JobError, match=r'with time_zone=, along with types={"t": datetime}'):
        job.rows(paths)
    assert [row[1:] for row in job.rows(paths, time_zone="Europe/Oslo", types={"t": datetime})] == [("x", "x")]


def test_the_advice_for_dates_in_one_file_and_times_in_another_works(tmp_path):
    for name, value in ("a", "DATE '2020-01-02'"), ("b", "TIMESTAMP '2020-01-01 09:00'"):
        duckdb.sql(f"COPY (SELECT {value} t) TO '{tmp_path / name}.parquet'")
    with pytest.raises(InputError, match=r'as with types={"t": datetime}'):
        Job(order_by="t").rows(tmp_path)
    times = list(Job(order_by="t").rows(tmp_path, types={"t": datetime}))
    assert times == [(datetime(2020, 1, 1, 9),), (datetime(2020, 1, 2),)]
