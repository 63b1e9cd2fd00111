"""Undeclared times of day and durations are equal however they are spelled, and stay the text that they were."""

import json
from datetime import timedelta

import duckdb
import pandas as pd
import pytest

from mrcore import InputError, Job, col, count, diff, join

T = col("t")
PAST_THE_HEAD = 60_000


@pytest.fixture
def table(tmp_path):
    def table(name, **columns):
        rows = list(zip(*columns.values(), strict=True))
        if name.endswith(".csv"):
            lines = [",".join(str(value or "") for value in row) for row in [columns, *rows]]
        else:
            lines = [json.dumps(dict(zip(columns, row, strict=True))) for row in rows]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return table


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("where", "sql"),
    [
        (T == "13:00", "t = '13:00'"),
        (T != "13:00", "t IS DISTINCT FROM '13:00'"),
        (T.is_in(["8:00", "13:00:00.0"]), "t IN ('8:00', '13:00:00.0')"),
        (col("u") == T, "u = t"),
    ],
    ids=["equal", "unequal", "in", "columns"],
)
def test_conditions_equal_duckdb(table, format, where, sql):
    columns = {"n": [1, 2, 3, 4], "t": ["08:00:00", "13:00:00", None, "13:00:01"], "u": ["8:00", "12:00", "1:00", None]}
    path = table(f"t.{format}", **columns)
    expected = duckdb.sql(f"SELECT n FROM (SELECT n, t::TIME t, u::TIME u FROM '{path}') WHERE {sql}").fetchall()
    assert list(Job(where=where, values=["n"]).rows(path)) == expected != []


@pytest.mark.parametrize("keep_order", [False, True])
@pytest.mark.parametrize("formats", [("csv", "csv"), ("jsonl", "jsonl"), ("csv", "jsonl")])
def test_keys_match_by_the_clock(table, formats, keep_order, resources):
    left = table(f"left.{formats[0]}", t=["9:30", "10:00", "11:00", None], x=[1, 2, 3, 4])
    right = table(f"right.{formats[1]}", t=["09:30:00", "10:00", None], y=[5, 6, 7])
    job = join(Job(group_by="t"), Job(group_by="t"), keep_order=keep_order)
    assert list(job.rows([left, right], **resources)) == [("9:30", 1, 5), ("10:00", 2, 6)]


def test_another_spelling_is_no_change(table):
    old = table("old.csv", t=["9:30", "10:00"], end=["17:00", "18:00"])
    new = table("new.jsonl", t=["09:30:00", "10:00:00"], end=["17:00:00", "18:00:01"])
    [change] = diff(Job(group_by="t"), Job(group_by="t")).rows([old, new])
    assert "18:00:01" in change


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("head", "last", "matches"),
    [(None, "09:30:00", 1), ("08:00:00", "09:30:00", 1), ("09:30:00", "closed", 0), ("closed", "09:30:00", 0)],
)
def test_the_last_row_counts_as_much_as_the_first(table, format, head, last, matches):
    path = table(f"t.{format}", n=range(1, PAST_THE_HEAD + 2), t=[head] * PAST_THE_HEAD + [last])
    other = table(f"other.{format}", t=["9:30"], y=[1])
    assert len(list(Job(where=T == "9:30").rows(path))) == matches
    assert len(list(join(Job(group_by="t"), Job(group_by="t")).rows([path, other]))) == matches


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("t.csv", ["09:30:00", "9:30", "10:00:00.5"]),
        ("t.jsonl", ["09:30:00", "9:30", "10:00:00.5"]),
        ("t.jsonl", ["2024-01-02T04:00:00+01:00", "2024-01-02T03:00:00.000Z", "2024-01-02T03:30:00Z"]),
    ],
)
def test_groups_go_by_value_and_show_their_first_spelling(table, resources, name, spellings):
    first, same, later = spellings
    path = table(name, t=[later] + [first] * PAST_THE_HEAD + [same])
    counts = [(first, PAST_THE_HEAD + 1), (later, 1)]
    assert list(Job(group_by="t", reduce=count()).rows(path, **resources)) == counts
    assert list(Job(reduce=T.n_unique()).rows(path, **resources)) == [(2,)]


def test_a_folder_has_the_name_that_its_rows_had(table, tmp_path):
    path = table("t.csv", n=[1, 2], t=["9:30", "09:30:00"])
    Job().run(path, tmp_path / "out", format="csv", partition_by="t")
    assert sorted(Job().rows(tmp_path / "out")) == [(1, "9:30"), (2, "09:30:00")]


LENGTHS = [timedelta(days=2), timedelta(days=10, seconds=0.5), timedelta(hours=-1), timedelta(hours=5)]
LENGTHS += [timedelta(days=-3, hours=1), timedelta(days=1), timedelta(hours=11), timedelta(0)]


@pytest.mark.parametrize("lengths", [LENGTHS, [timedelta(days) for days in (2, 10, -1, -11, 1)]], ids=["any", "days"])
@pytest.mark.parametrize("writer", ["mrcore", "pandas", "duckdb"])
def test_durations_are_ordered_by_their_length(writer, lengths, tmp_path):
    frame, path = pd.DataFrame({"n": range(len(lengths)), "t": lengths}), str(tmp_path / "t.csv")
    if writer == "mrcore":
        Job().write(frame, path)
    elif writer == "pandas":
        frame.to_csv(path, index=False)
    else:
        duckdb.from_df(frame).write_csv(path)
    expected = frame.sort_values("t").n.tolist()
    assert [n for (n,) in Job(order_by="t", values=["n"]).rows(path)] == expected
    [(longest,)] = Job(reduce=T.max()).rows(path)
    assert longest.startswith("10 days")
    assert {n for (n,) in Job(where=T > "2 days", values=["n"]).rows(path)} == {expected[-1]}


def test_a_word_among_durations_stops_a_sort_but_no_group(table):
    path = table("t.csv", n=[1, 2, 3, 4], t=["2 days", "10 days", "2 days", "overnight"])
    with pytest.raises(InputError, match="'overnight' is not a time of day or a duration"):
        Job(order_by="t").rows(path)
    assert dict(Job(group_by="t", reduce=count()).rows(path)) == {"2 days": 2, "10 days": 1, "overnight": 1}
