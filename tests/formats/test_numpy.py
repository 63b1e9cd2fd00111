"""Jobs on NumPy arrays, against NumPy's own sorting."""

import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest

from mrcore import InputError, Job, col, count

NUMBERS = np.random.default_rng(3).integers(-120, 120, 3000)
WORDS = np.array(["", "a", "a\0b", "größer", "日本語", "🙂", "\ud800"])[NUMBERS % 7]
KEPT = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "M8[D]", "M8[s]", "M8[ns]", "m8[ms]"]
CHANGED = {">i4": "i4", ">f8": "f8", "M8[Y]": "M8[D]", "M8[W]": "M8[D]", "M8[h]": "M8[s]", "M8[10ms]": "M8[ms]"}
CHANGED |= {"m8[D]": "m8[s]", "S9": "S4", ">U9": "U4", "O": "i8"}


@pytest.mark.parametrize("dtype", [*KEPT, *CHANGED])
def test_each_dtype_sorts_as_in_numpy(dtype):
    values = NUMBERS.astype(dtype)[::-2]
    result = Job(order_by="value").to_numpy({"value": values, "n": np.arange(len(values))}, memory="64K")
    order = np.argsort(values, kind="stable")
    assert result["value"].dtype == CHANGED.get(dtype, dtype)
    assert np.array_equal(result["n"], order) and np.array_equal(result["value"], values[order])
    assert result["n"].flags.writeable


def test_a_structured_array(resources):
    records = np.zeros(30_000, [("word", "U6"), ("flag", "?"), ("x", "f8"), ("raw", "V3"), ("unused", "c16", 2)])
    records["word"], records["x"], records["raw"] = np.tile(WORDS, 10), np.arange(30_000)[::-1], b"a\0\0"
    result = Job(order_by=["word", "x"], values=["word", "x", "raw"]).to_numpy(records, **resources)
    expected = records[np.lexsort([records["x"], records["word"]])]
    assert all(np.array_equal(result[name], expected[name]) for name in ["word", "x", "raw"])


def test_plain_arrays():
    assert np.array_equal(Job(order_by=0).to_numpy(NUMBERS)["column0"], np.sort(NUMBERS))
    table = NUMBERS.reshape(-1, 3)
    result = Job(columns=["a", "b", "c"], order_by=["c", "a", "b"]).to_numpy(table)
    assert np.column_stack(list(result.values())).tolist() == sorted(table.tolist(), key=lambda row: (row[2], *row))
    counts = Job(map=lambda n: [abs(n)], columns=["n"], group_by="n", reduce=count()).to_numpy(NUMBERS, threads=2)
    assert all(map(np.array_equal, counts.values(), np.unique(abs(NUMBERS), return_counts=True)))


def test_masks_and_missing_times_are_none():
    columns = {
        "n": np.ma.array([3, 1, 2], mask=[0, 1, 0]),
        "word": np.ma.array(["c", "a", "b"], mask=[1, 0, 0]),
        "day": np.array(["2020-01-03", "2020-01-01", "NaT"], "M8[D]"),
        "x": np.array([np.nan, 1, 2]),
    }
    job = Job(order_by="n")
    assert [row[:3] for row in job.rows(columns)] == [
        (None, "a", date(2020, 1, 1)),
        (2, "b", None),
        (3, None, date(2020, 1, 3)),
    ]
    result = job.to_numpy(columns)
    assert result["n"].tolist() == [None, 2, 3] and result["word"].tolist() == ["a", "b", None]
    assert np.isnat(result["day"]).tolist() == [False, True, False]
    assert type(result["x"]) is np.ndarray and np.isnan(result["x"][2])


@pytest.mark.parametrize(
    "values", [[Decimal("1.50"), None], [10**30, 1], ["a\0", "b"], [b"a\0"], [1, "a"], [(1, 2), (3, 4)], [None]]
)
def test_what_numpy_cannot_hold_comes_as_objects(values):
    result = Job().to_numpy({"n": np.arange(len(values)), "value": values})["value"]
    assert result.dtype == object and result.tolist() == values


def test_long_values_and_variable_width_strings():
    if not hasattr(np.dtypes, "StringDType"):
        pytest.skip("this NumPy has no StringDType")
    words = ["b" * 100_000, "é" * 100_000, "a"] * 20
    columns = {"wide": np.array(words), "free": np.array(words, np.dtypes.StringDType())}
    assert list(Job(order_by="free").rows(columns)) == [(word, word) for word in sorted(words)]


def test_no_rows():
    result = Job(group_by="at", reduce=col("x").sum()).to_numpy({"at": np.array([], "M8[us]"), "x": np.array([], "f4")})
    assert [(len(array), array.dtype) for array in result.values()] == [(0, "M8[us]"), (0, "f8")]


def test_any_input_can_come_out_as_arrays():
    result = Job(columns=["at", "ok"], order_by="at").to_numpy([(datetime(2021, 1, 1), True), (datetime.min, False)])
    assert result["at"].tolist() == [datetime.min, datetime(2021, 1, 1)] and result["ok"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"z": np.zeros(2, complex)}, "column z has the unsupported type complex128"),
        ({"z": np.zeros(2, "M8[ps]")}, r"unsupported type datetime64\[ps\]"),
        ({"z": np.zeros((2, 3))}, r"unsupported type float64\[3\]"),
        ({"z": np.zeros(2, [("a", "i4")])}, r"unsupported type record\(a\)"),
        ({"a": np.zeros(2), "b": np.zeros(3)}, r"column b has the shape \(3,\) where 2 rows are expected"),
        (np.zeros((2, 2, 2)), "one or two dimensions, not 3"),
        (np.array([0, 2**40], "M8[D]"), "row 2: column 0: the date is outside the years 1 to 9999"),
        (np.array([2**62], "M8[W]"), "row 1: column 0: the date is outside the years 1 to 9999"),
        (np.array([0x110000], "u4").view("U1"), "row 1: column 0: the text is not valid Unicode"),
    ],
)
def test_bad_input_is_named(source, message):
    with pytest.raises(InputError, match=message):
        Job().rows(source)


def test_libraries_are_imported_only_when_used():
    script = """
import sys, mrcore
stream = mrcore.Job(columns=["n"]).to_arrow([(1,)])
assert list(mrcore.Job().rows(stream)) == [(1,)]
assert not {"numpy", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
