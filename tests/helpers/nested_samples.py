"""Seeded Arrow columns of any type, nested at random."""

import struct
from decimal import Decimal

from arrow_samples import MAKERS, column, pa

# No cell holds these types, or some of these values.
ODD = [
    lambda rng, rows: pa.array([Decimal(rng.randint(-(10**70), 10**70)) for _ in range(rows)], pa.decimal256(76, 0)),
    lambda rng, rows: pa.array([Decimal(rng.randint(-99, 99) * 100) for _ in range(rows)], pa.decimal128(5, -2)),
    lambda rng, rows: pa.array([(rng.randint(-9, 9), 2, -3) for _ in range(rows)], pa.month_day_nano_interval()),
    lambda rng, rows: pa.array([rng.randint(-(2**31), 2**31 - 1) for _ in range(rows)], pa.date32()),
    lambda rng, rows: pa.array([rng.randint(-(2**63), 2**63 - 1) for _ in range(rows)], pa.timestamp("s")),
    lambda rng, rows: pa.array([rng.randint(0, 99) for _ in range(rows)], pa.timestamp("s", "Mars/Olympus")),
    lambda rng, rows: pa.array([struct.pack("q", rng.randint(-9, 9)) for _ in range(rows)], pa.binary(8)),
]
KINDS = ["list", "large_list", "list_view", "fixed", "struct", "map", "sparse", "dense", "dictionary", "tensor"]


def nested_column(rng, rows, depth, kinds=KINDS, flat=tuple(MAKERS), odd=ODD):
    """Every level is a slice of a longer array, and has nulls where its type allows."""

    def inner(count):
        return nested_column(rng, count, depth - 1, kinds, flat, odd)

    skipped = rng.choice([0, 0, 3, 11])
    length = rows + skipped
    nulls = pa.array([rng.random() < 0.2 for _ in range(length)], pa.bool_()) if rng.random() < 0.7 else None
    sizes = [0 if nulls and nulls[at].as_py() else rng.choice([0, 1, 1, 2, 5]) for at in range(length)]
    offsets = [0]
    for size in sizes:
        offsets.append(offsets[-1] + size)
    match rng.choice(kinds) if depth and rng.random() < 0.85 else "flat":
        case "list":
            array = pa.ListArray.from_arrays(offsets, inner(offsets[-1]), mask=nulls)
        case "large_list":
            array = pa.LargeListArray.from_arrays(offsets, inner(offsets[-1]), mask=nulls)
        case "list_view":
            starts = pa.array([rng.randint(0, 20) for _ in sizes], pa.int32())
            array = pa.ListViewArray.from_arrays(starts, pa.array(sizes, pa.int32()), inner(25), mask=nulls)
        case "fixed":
            array = pa.FixedSizeListArray.from_arrays(inner(2 * length), 2, mask=nulls)
        case "struct":
            names = ["a", "b.c", "d"][: rng.randint(1, 3)]
            array = pa.StructArray.from_arrays([inner(length) for _ in names], names, mask=nulls)
        case "map":
            keys = pa.array([f"k{rng.randint(0, 9)}" for _ in range(offsets[-1])], pa.string())
            array = pa.MapArray.from_arrays(offsets, keys, inner(offsets[-1]), mask=nulls)
        case "sparse":
            codes = pa.array([rng.choice([5, 2]) for _ in range(length)], pa.int8())
            array = pa.UnionArray.from_sparse(codes, [inner(length), inner(length)], ["x", "y"], [5, 2])
        case "dense":
            codes = pa.array([rng.randint(0, 1) for _ in range(length)], pa.int8())
            array = pa.UnionArray.from_dense(codes, pa.array(range(length), pa.int32()), [inner(length), inner(length)])
        case "dictionary":
            indices = pa.array([rng.choice([None, 3, 1, 0]) for _ in range(length)], pa.int16())
            array = pa.DictionaryArray.from_arrays(indices, pa.array([[n] * n for n in (200, 0, 2, 1)]))
        case "tensor":
            storage = pa.FixedSizeListArray.from_arrays(column(pa.int16(), 4 * length, rng.random()), 4, mask=nulls)
            array = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.int16(), [2, 2]), storage)
        case _:
            is_odd = odd and rng.random() < 0.25
            array = rng.choice(odd)(rng, length) if is_odd else column(rng.choice(flat), length, rng.random())
    return array.slice(skipped)
