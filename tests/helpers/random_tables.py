"""Seeded tables with null keys, ties and skew, and DuckDB's answers about them."""

import random
from decimal import Decimal

import duckdb
import pyarrow as pa

KEYS = {
    "spread": lambda rng: rng.randrange(3000),
    "few": lambda rng: rng.randrange(40),
    "skewed": lambda rng: min(int(rng.paretovariate(0.7)), 500),
}


def random_table(seed, rows, keys="spread"):
    """`n` numbers the rows, which lets SQL break ties as a stable sort does."""
    rng = random.Random(f"{seed}{keys}")

    def column(make, type):
        return pa.array([None if rng.random() < 0.05 else make() for _ in range(rows)], type)

    return pa.table(
        {
            "k": column(lambda: KEYS[keys](rng), pa.int64()),
            "s": column(lambda: rng.choice(["a", "\1é"]), pa.string()),
            "t": column(lambda: rng.randrange(-30, 30), pa.int32()),
            "x": column(lambda: rng.uniform(-9, 9), pa.float64()),
            "price": column(lambda: Decimal(rng.randrange(-5000, 5000)).scaleb(-2), pa.decimal128(9, 2)),
            "word": column(lambda: rng.choice(["tea", "größer", "", "\0" + "long " * 12]), pa.string()),
            "n": pa.array(range(rows), pa.int64()),
        }
    )


def sql(query, **tables):
    with duckdb.connect(config={"default_null_order": "nulls_first_on_asc_last_on_desc"}) as database:
        for name, table in tables.items():
            database.register(name, table)
        return database.execute(query).fetchall()
