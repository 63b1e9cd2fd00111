"""A group that is most of the input is shared among the workers, and gives what one worker would."""

import random
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from mrcore import Csv, Job, col, count, join, rank, row_number, session
from mrcore._jobs.run.tasks import ReduceWork

ROWS = 60_000
SHARED = [{"memory": "1G", "threads": 5}, {"memory": "2M", "threads": 3}]
n, x, word, t = map(col, ["n", "x", "word", "t"])


@pytest.fixture
def pieces(monkeypatch):
    """Lists the reduce tasks that have only some of their group's work."""
    seen, call = [], ReduceWork.__call__

    def noting(work, task, worker):
        if getattr(task, "carry", None) or any(getattr(task, "borrowed", ())) or getattr(task, "range", task).group:
            seen.append(task)
        return call(work, task, worker)

    monkeypatch.setattr(ReduceWork, "__call__", noting)
    return seen


@pytest.fixture(scope="module")
def table():
    chance = random.Random(1)

    def sometimes(value):
        return value if chance.random() > 0.1 else None

    return pa.table(
        {
            "id": range(ROWS),
            "g": chance.choices(["a", "b", "c", "d", None], [1, 40, 30, 1, 20], k=ROWS),
            "t": [sometimes(chance.randrange(4 * ROWS)) for _ in range(ROWS)],
            "n": [sometimes(chance.randrange(-1000, 10**6)) for _ in range(ROWS)],
            "x": [sometimes(chance.gauss(0, 1) * 10 ** chance.randrange(-20, 20)) for _ in range(ROWS)],
            "word": [sometimes(f"{chance.getrandbits(60):x}") for _ in range(ROWS)],
        }
    )


RUNNING = "w ROWS UNBOUNDED PRECEDING"
WINDOWS = {
    "numbers": (
        [row_number(), n.lag(3), word.lead(40)],
        "row_number() OVER w, lag(n, 3) OVER w, lead(word, 40) OVER w",
    ),
    "ranks": ([rank(), count()], "rank() OVER ties, count(*) OVER whole"),
    "running": (
        [n.sum().running(), word.max().running(), word.first().running(), n.count().running()],
        f"coalesce(sum(n) OVER ({RUNNING}), 0), max(word) OVER ({RUNNING}), first(word IGNORE NULLS) OVER ({RUNNING}),"
        f" count(n) OVER ({RUNNING})",
    ),
    "whole": ([n.sum(), word.min(), n.lag(1)], "sum(n) OVER whole, min(word) OVER whole, lag(n) OVER w"),
    "rolling": (
        [n.max().rolling(rows=700), count().rolling(rows=9), n.min().running()],
        f"max(n) OVER (w ROWS 699 PRECEDING), count(*) OVER (w ROWS 8 PRECEDING), min(n) OVER ({RUNNING})",
    ),
    "span": ([n.min().rolling(span=500)], "min(n) OVER (ties RANGE 499 PRECEDING)"),
}


@pytest.mark.parametrize("resources", SHARED, ids=str)
@pytest.mark.parametrize("keys", [[], ["g"]], ids=str)
@pytest.mark.parametrize("name", WINDOWS)
def test_windows_equal_duckdb(name, keys, resources, table, pieces):
    columns, sql = WINDOWS[name]
    job = Job(
        group_by=keys,
        order_by="t",
        values=["id", "word"],
        window=[one.alias(f"c{at}") for at, one in enumerate(columns)],
    )
    by = "PARTITION BY g" if keys else ""
    windows = f"w AS ({by} ORDER BY t NULLS FIRST, id), ties AS ({by} ORDER BY t NULLS FIRST), whole AS ({by})"
    order = ", ".join(f"{key} NULLS FIRST" for key in [*keys, "t", "id"])
    expected = duckdb.sql(
        f"SELECT id, word, {sql} FROM table_ WINDOW {windows} ORDER BY {order}".replace("table_", '"table"')
    )
    is_equal = list(map(tuple, job.rows(table, **resources))) == expected.fetchall()
    assert is_equal and len(pieces) > 3


def results_of(job, inputs, path, **resources):
    result = job.write(inputs, path, overwrite=True, **resources)
    counters = {
        name: number for name, number in result.counters.items() if "spill" not in name and "shuffled" not in name
    }
    return hash(path.read_bytes()), counters, result.largest_groups


FLOATS = [x.sum().running(), x.std().running(), x.mean(), x.var().rolling(rows=5), x.last(), x.sum().rolling(span=9)]
ALIKE = {
    "floats": Job(group_by="g", order_by="t", window=[one.alias(f"c{at}") for at, one in enumerate(FLOATS)]),
    "sessions": Job(order_by=t.desc(), window=[session(gap=3), session(gap=40).alias("long")]),
    "no order": Job(window=[(n / n.sum()).alias("share"), row_number(), n.lag(2)]),
    "running totals": Job(group_by="g", order_by="t", reduce=[n.running_total(), word.max(), x.mean()]),
}


@pytest.mark.parametrize("resources", SHARED, ids=str)
@pytest.mark.parametrize("name", ALIKE)
def test_windows_are_those_of_one_thread(name, resources, table, pieces, tmp_path):
    alone = results_of(ALIKE[name], table, tmp_path / "out.csv", threads=1)
    assert not pieces
    assert results_of(ALIKE[name], table, tmp_path / "out.csv", **resources) == alone and len(pieces) > 3


@pytest.mark.parametrize("types", [{}, {"d": Decimal}], ids=str)
def test_the_places_of_a_sliding_sum_do_not_depend_on_the_pieces(types, tmp_path):
    rows = (f"{at},{'0.125' if at == 5 else at % 7}\n" for at in range(ROWS))
    (tmp_path / "in.csv").write_text("t,d\n" + "".join(rows))
    columns = [col("d").sum().rolling(rows=3), col("d").mean().rolling(rows=3), col("d").std().rolling(rows=3)]
    job = Job(input=Csv(types=types), order_by="t", window=columns)
    found = [results_of(job, tmp_path / "in.csv", tmp_path / "out.csv", threads=threads) for threads in (1, 4)]
    assert found[0] == found[1]


@pytest.mark.parametrize("rows", [10_000, 50_000])
def test_a_window_may_reach_past_its_neighbours(rows, table):
    job = Job(order_by="id", values=["word"], window=[col("id").lag(rows).alias("a"), col("id").lead(rows).alias("b")])
    expected = [(at - rows if at >= rows else None, at + rows if at + rows < ROWS else None) for at in range(ROWS)]
    is_equal = [row[1:] for row in job.rows(table, threads=4)] == expected
    assert is_equal


@pytest.mark.parametrize("resources", SHARED, ids=str)
@pytest.mark.parametrize("keys", [[], ["g"]], ids=str)
def test_quantiles_equal_numpy(keys, resources, table, pieces):
    shares = [0, 0.001, 0.25, 0.5, 0.999, 1]
    quantiles = [column.quantile(share).alias(f"{column._name} {share}") for column in (x, n) for share in shares]
    job = Job(group_by=keys, reduce=[*quantiles, word.n_unique(), n.n_unique(), count()])
    for row in job.rows(table, **resources):
        own = [one for one in table.to_pylist() if not keys or one["g"] == row[0]]
        xs, ns, words = ([one[name] for one in own if one[name] is not None] for name in ("x", "n", "word"))
        expected = [*np.quantile(xs, shares), *np.quantile(ns, shares), len(set(words)), len(set(ns)), len(own)]
        assert list(row[len(keys) :]) == pytest.approx(expected, rel=1e-15)
    assert pieces


FLOATS = {
    "varied": lambda numbers, rows: numbers.normal(size=rows),
    "few": lambda numbers, rows: numbers.choice([-0.0, 0.0, 1.5, -2.0], rows),
    "ascending": lambda _, rows: np.arange(rows) / 3,
    "descending": lambda _, rows: -np.arange(rows) / 3,
    "with NaN": lambda numbers, rows: np.where(numbers.random(rows) < 0.3, np.nan, numbers.random(rows)),
}


@pytest.mark.parametrize("resources", [*SHARED, {"memory": "1G", "threads": 1}], ids=str)
@pytest.mark.parametrize("values", FLOATS)
def test_quantiles_of_floats_in_groups_of_every_size(values, resources):
    """A small group's floats are selected from bags, and those of a large one are partly sorted too."""
    numbers, shares = np.random.default_rng(1), [0, 0.01, 0.5, 0.7, 1]
    groups = numbers.permutation(np.repeat(np.arange(40), [*range(1, 37), 300, 8_000, 9_000, 90_000]))
    reals, is_null = FLOATS[values](numbers, len(groups)), numbers.random(len(groups)) < 0.001
    table = pa.table({"g": groups, "x": pa.array(reals, mask=is_null)})
    quantiles = [x.quantile(share).alias(str(share)) for share in shares]
    found = list(Job(group_by="g", reduce=quantiles).rows(table, **resources))
    for group, row in enumerate(found):
        own = np.sort(reals[(groups == group) & ~is_null])
        places = np.multiply(shares, len(own) - 1)
        low, high = own[np.floor(places).astype(int)], own[np.ceil(places).astype(int)]
        assert row == pytest.approx((group, *(low + (high - low) * (places % 1))), rel=1e-12, nan_ok=True)
    windows = Job(group_by="g", values=["g"], window=quantiles).rows(table, **resources)
    assert len(found) == 40 and set(map(repr, windows)) == set(map(repr, found))


def test_a_median_of_ints_and_decimals_has_the_type_that_one_thread_gives(pieces):
    rows = [(at / 7, at or Decimal("-0.5")) for at in range(ROWS)]
    job = Job(columns=["x", "n"], reduce=[x.median(), n.median()])
    assert repr(list(job.rows(rows, threads=4))) == repr(list(job.rows(rows, threads=1))) and pieces


def side(name, hot, others, chance):
    keys = [key for key, rows in hot.items() for _ in range(rows)] + [chance.randrange(50) for _ in range(others)]
    chance.shuffle(keys)
    return pa.table({"k": pa.array(keys, pa.int64()), name: [f"{name} {at:020}" for at in range(len(keys))]})


HOT_KEYS = {
    "left": ({107: ROWS}, {107: 2}),
    "right": ({107: 3}, {107: ROWS}),
    "unmatched": ({107: ROWS // 2}, {108: ROWS // 2}),
    "missing": ({None: ROWS}, {None: 500}),
}


@pytest.mark.parametrize("resources", SHARED, ids=str)
@pytest.mark.parametrize("how", ["inner", "left", "outer", "semi", "anti"])
@pytest.mark.parametrize("hot", HOT_KEYS)
def test_a_join_shares_its_hot_key(hot, how, resources, pieces, tmp_path):
    chance = random.Random(2)
    left, right = (side(name, own, 100, chance) for name, own in zip("ab", HOT_KEYS[hot], strict=True))
    job, path = join(Job(group_by="k"), Job(group_by="k"), how), tmp_path / "out.csv"
    alone = results_of(job, [left, right], path, threads=1)
    assert results_of(job, [left, right], path, **resources) == alone
    assert len(pieces) > 3 or (hot == "right" and how in ("semi", "anti"))
    pairs = duckdb.sql(f'SELECT count(*) FROM "left" {how.replace("outer", "full")} JOIN "right" USING (k)')
    assert pairs.fetchall() == [(alone[1]["rows_written"],)]
