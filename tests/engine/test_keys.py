import random
import re
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from uuid import UUID

import pytest
from random_values import key_maker, rank

from mrcore import compare_keys, decode_key, desc, encode_key, partition_of

PAGE = (Path(__file__).parents[2] / "docs/keys.md").read_text()
WORKED = re.findall(r"^\| `(.+)` \| `([0-9A-F ]+)` \|$", PAGE, re.MULTILINE)


def test_the_worked_bytes():
    names = {"Decimal": Decimal, "date": date, "datetime": datetime, "UTC": UTC, "desc": desc}
    names |= {"time": time, "timedelta": timedelta, "UUID": UUID}
    assert len(WORKED) == 21
    for source, digits in WORKED:
        key = eval(source, names)
        assert encode_key(key).hex(" ").upper() == digits
        assert decode_key(bytes.fromhex(digits)) == (key if isinstance(key, tuple) else (key,))


@pytest.mark.parametrize("seed", range(40))
def test_bytes_compare_and_decode_as_keys_do(seed):
    make = key_maker(random.Random(seed))
    keys = sorted(((make(),) for _ in range(300)), key=rank)
    for low, high in pairwise(keys):
        assert compare_keys(encode_key(low), encode_key(high)) == (0 if rank(low) == rank(high) else -1)
        assert encode_key(decode_key(encode_key(low))) == encode_key(low)


def test_other_bytes_are_refused_or_decoded_without_harm():
    chance = random.Random(1)
    make, refused = key_maker(chance), 0
    for _ in range(5000):
        data = bytearray(encode_key((make(), chance.random(), date.today())))
        data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            decode_key(data[: chance.choice([None, -1])])
        except ValueError:
            refused += 1
    assert refused > 1000


@pytest.mark.parametrize(
    "make", [lambda n: n, lambda n: n << 40, lambda n: f"a/long/shared/prefix/{n}", lambda n: (n % 9, n // 9)]
)
@pytest.mark.parametrize("partitions", [2, 7, 64])
def test_the_hash_is_even(make, partitions):
    sizes = Counter(partition_of(encode_key(make(n)), partitions) for n in range(400 * partitions))
    assert sorted(sizes) == list(range(partitions))
    assert 320 < min(sizes.values()) <= max(sizes.values()) < 480


def test_deep_nesting_is_refused():
    key = ()
    for _ in range(100_000):
        key = (key,)
    with pytest.raises(ValueError, match="nested"):
        encode_key(key)
    with pytest.raises(ValueError, match="not an encoded key"):
        decode_key(b"\x60" * 100_000 + b"\0" * 100_000)
