"""Groups of typed columns, which are folded as plain numbers for as long as their values allow."""

import math
import random
from collections import defaultdict
from datetime import date
from decimal import Decimal, localcontext

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mrcore import Csv, InputError, Job, col, count, first

ROWS = 12_000
KEYS = {
    "few": lambda chance, at: chance.randrange(5),
    "rising": lambda chance, at: at // 7 - 500,
    "falling": lambda chance, at: -at * 3,
    "far apart": lambda chance, at: chance.choice([0, 1, 2**63 - 1, -(2**63)]) if at > 5000 else 1,
    "dates": lambda chance, at: date.fromordinal(730_000 + chance.randrange(400)),
    "decimals": lambda chance, at: Decimal(chance.randrange(-50, 50)).scaleb(-2),
    "truths": lambda chance, at: chance.random() < 0.5,
    "floats": lambda chance, at: chance.randrange(9) / 4,
    "words": lambda chance, at: f"word {chance.randrange(30) + at // 2000 * 10}",
    "long words": lambda chance, at: "x" * chance.randrange(12, 19) + str(chance.randrange(3)),
}
VALUES = {
    "small": lambda chance: chance.randrange(-9, 100),
    "huge": lambda chance: chance.choice([2**63 - 1, -(2**63), 2**62, 5]),
    "cents": lambda chance: Decimal(chance.randrange(-(10**6), 10**6)).scaleb(-2),
    "wide decimals": lambda chance: Decimal(chance.randrange(-(10 ** chance.choice([3, 25])), 10**4)).scaleb(-3),
    "floats": lambda chance: chance.random(),
    "wild floats": lambda chance: chance.gauss(0, 1) * 10.0 ** chance.randrange(-200, 200),
}


def column_of(make, chance, has_gaps):
    """Nones come only in some stretches, so that some batches have vectors and others have cells."""
    return [None if has_gaps and at // 3000 % 2 and chance.random() < 0.2 else make(at) for at in range(ROWS)]


def exact_sum(values):
    with localcontext(prec=60):
        return math.fsum(values) if values and isinstance(values[0], float) else sum(values)


@pytest.mark.parametrize("seed", range(24))
def test_groups_equal_python(seed, resources, tmp_path):
    chance = random.Random(seed)
    keys = [list(KEYS)[seed % len(KEYS)], *chance.sample(list(KEYS), chance.randrange(3))]
    columns = {
        f"k{n}": column_of(lambda at, key=key: KEYS[key](chance, at), chance, seed % 2) for n, key in enumerate(keys)
    }
    names = list(columns)
    columns["v"] = column_of(lambda _: list(VALUES.values())[seed % len(VALUES)](chance), chance, seed // 6 % 2)
    pq.write_table(pa.table(columns), tmp_path / "in.parquet", row_group_size=chance.choice([1500, 5000]))
    groups = defaultdict(list)
    for *key, value in zip(*columns.values(), strict=True):
        groups[tuple(key)].append(value)
    expected = {}
    for key, values in groups.items():
        known = [value for value in values if value is not None]
        expected[key] = exact_sum(known), min(known, default=None), max(known, default=None), len(known), len(values)
    v = col("v")
    job = Job(group_by=names, reduce=[v.sum(), v.min(), v.max(), v.count(), count()])
    found = [(row[: len(names)], row[len(names) :]) for row in job.rows(tmp_path / "in.parquet", **resources)]
    is_equal = dict(found) == expected
    assert is_equal and len(found) == len(expected)


ORDERS = {
    **VALUES,
    "ties": lambda chance: chance.randrange(3),
    "one float apart": lambda chance: 2**40 + chance.randrange(99),
    "special floats": lambda chance: chance.choice([math.inf, -math.inf, math.nan, 0.0, -0.0, 1e300, chance.random()]),
    "dates": lambda chance: date.fromordinal(730_000 + chance.randrange(400)),
}


@pytest.mark.parametrize("descends", [False, True])
@pytest.mark.parametrize("order", ORDERS)
def test_first_rows_equal_pythons(order, descends, resources):
    chance = random.Random(order)
    keys = [chance.randrange(200) for _ in range(ROWS)]
    values = column_of(lambda _: ORDERS[order](chance), chance, descends)
    places = [(value is not None, value != value, value if value and value == value else 0) for value in values]
    expected = defaultdict(list)
    for at in sorted(range(ROWS), key=places.__getitem__, reverse=descends):
        expected[keys[at]].append(at)
    job = Job(group_by="k", order_by=col("v").desc() if descends else "v", values="at", reduce=first(3))
    found = [at for (at,) in job.rows(pa.table({"k": keys, "v": values, "at": range(ROWS)}), **resources)]
    assert found == [at for key in sorted(expected) for at in expected[key][:3]]


def test_first_rows_of_decimals_whose_places_differ_from_batch_to_batch(resources, tmp_path):
    values = [*["1.5"] * 5000, *["1.25"] * 5000, *["1.125"] * 5000, *["2"] * 5000]
    (tmp_path / "in.csv").write_text("k,v\n" + "".join(f"a,{value}\n" for value in values))
    for order, expected in (col("v"), "1.125"), (col("v").desc(), "2"):
        job = Job(input=Csv(types={"v": Decimal}), group_by="k", order_by=order, values="v", reduce=first(1))
        assert list(job.rows(tmp_path / "in.csv", **resources)) == [(Decimal(expected),)]


def test_products_and_differences_go_on_past_64_bits(resources):
    a = [3] * 5000 + [2**62, -(2**62), 2**32] + [7] * 5000
    b = [Decimal("1.25")] * 4000 + [Decimal("-90000000000000000.01")] + [Decimal("0.50")] * 6002
    job = Job(reduce=[(col("a") * col("a")).sum().alias("p"), ((1 - col("b")) * 100 - col("a")).sum().alias("d")])
    expected = sum(one * one for one in a), exact_sum([(1 - two) * 100 - one for one, two in zip(a, b, strict=True)])
    assert list(job.rows(pa.table({"a": a, "b": b}), **resources)) == [expected]


def test_a_sum_has_the_most_places_of_its_own_group(resources, tmp_path):
    rows = ["a,1", "b,2.5", "c,0.001", "d,4"] * 2000 + ["a,2", "d,0.0000000000000000000001"]
    (tmp_path / "in.csv").write_text("k,v\n" + "\n".join(rows))
    job = Job(input=Csv(types={"v": Decimal}), group_by="k", reduce=col("v").sum())
    sums = [str(total) for _, total in job.rows(tmp_path / "in.csv", **resources)]
    assert sums == ["2002", "5000.0", "2.000", "8000.0000000000000000000001"]


@pytest.mark.parametrize("types", [{}, {"v": Decimal}], ids=str)
@pytest.mark.parametrize("places", [0, 1, 2, 7, 12])
def test_sums_of_text_equal_decimal(places, types, kernel, tmp_path):
    """Stretches of one pattern become vectors, and each rare value breaks one."""
    chance, texts = random.Random(places), []
    for digits in range(1, 19):
        texts += [f"{Decimal(chance.randrange(-(10**digits), 10**digits)).scaleb(-places):f}" for _ in range(600)]
        texts.insert(-chance.randrange(1, 600), chance.choice(["", "NA", "5", "0.5" if places else "0", "-0"]))
    (tmp_path / "in.csv").write_text("k,v\n" + "".join(f"{at % 3},{text}\n" for at, text in enumerate(texts)))
    groups = [[Decimal(text) for text in texts[key::3] if text not in ("", "NA")] for key in range(3)]
    job = Job(input=Csv(types=types), group_by="k", reduce=[col("v").sum(), col("v").min(), col("v").count()])
    expected = [(key, exact_sum(values), min(values), len(values)) for key, values in enumerate(groups)]
    assert list(job.rows(tmp_path / "in.csv")) == expected


def test_infinities_nan_and_negative_zero(resources):
    groups = {"inf": [1.0, math.inf], "both": [math.inf, -math.inf], "nan": [2.0, math.nan, 1.0], "zero": [-0.0, 0.0]}
    rows = [(key, value) for _ in range(1500) for key, values in groups.items() for value in values]
    job = Job(group_by="k", reduce=[col("v").sum(), col("v").min(), col("v").max()])
    found = job.rows(pa.table(list(zip(*rows, strict=True)), ["k", "v"]), **resources)
    assert [" ".join(map(str, row)) for row in found] == [
        "both nan -inf inf",
        "inf inf 1.0 inf",
        "nan nan 1.0 nan",
        "zero 0.0 -0.0 -0.0",
    ]


@pytest.mark.parametrize("seed", range(4))
def test_floats_are_read_as_python_reads_them(seed, tmp_path):
    chance = random.Random(seed)
    texts = [f"{chance.uniform(-1, 1) * 10 ** chance.randrange(18):.{chance.randrange(9)}f}" for _ in range(5000)]
    texts += ["-0.0", "-0", "0.1", "9007199254740993", "900719925474099.3"]
    (tmp_path / "in.csv").write_text("v\n0.5\n" + "\n".join(texts))
    found = [repr(value) for (value,) in Job(input=Csv(types=float)).rows(tmp_path / "in.csv")]
    assert found[1:] == [repr(float(text)) for text in texts]


@pytest.mark.parametrize("bad", [b"\xff", b"\xc3", b"\xe6\xbc", b"\xed\xa0\x80"])
def test_a_fault_among_good_utf_8_is_found_in_its_own_row(bad, kernel, tmp_path):
    lines = [f"Zürich 漢字{'é' * (at % 40)},{at}\n".encode() for at in range(9000)]
    for at in 3000, 6001, 8999:
        (tmp_path / "in.csv").write_bytes(b"".join([b"city,n\n", *lines[:at], b"x" + bad + b",1\n", *lines[at:]]))
        with pytest.raises(InputError, match=f"line {at + 2}\\b.*UTF-8"):
            list(Job(group_by="city", reduce=count()).rows(tmp_path / "in.csv"))
