"""Keys must sort as their values do and decode to them. Damaged ones must decode or raise ValueError."""

import contextlib
import random

from random_values import key_maker, rank

from fuzz.damage import damaged
from mrcore import Shuffle, compare_keys, decode_key, encode_key, partition_of

JUNK = [b"\0", b"\1", b"\x7f", b"\x80", b"\xff", b"\xff" * 9, b"\0" * 9, b"\x7f\xff\xff\xff"]


def try_seed(seed, folder):
    rng = random.Random(seed)
    makers = [key_maker(rng) for _ in range(rng.randint(1, 3))]
    keys = [tuple(make() for make in makers) for _ in range(12)]
    assert sorted(range(12), key=lambda n: encode_key(keys[n])) == sorted(range(12), key=lambda n: rank(keys[n])), keys
    whole = [encode_key(key) for key in keys]
    assert [encode_key(decode_key(data)) for data in whole] == whole, keys

    fields = rng.randint(1, 3)
    added = []
    with Shuffle(group_fields=fields, raw=True, memory="64K", threads=1) as shuffle:
        for data in (damaged(data, rng, JUNK) for data in whole * 4):
            with contextlib.suppress(ValueError):
                decode_key(data)
            with contextlib.suppress(ValueError):
                assert compare_keys(data, data, fields) == 0 and partition_of(data, 7, fields) in range(7)
            with contextlib.suppress(ValueError):
                shuffle.add(data)
                added.append(data)
        assert [key for _, pairs in shuffle.groups(0) for key, _ in pairs] == sorted(added)
