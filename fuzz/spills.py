"""Spill files that are damaged while a shuffle writes or reads them, and blocks that are damaged on their way.

Each partition on its own must come out right or raise SpillError, since a runner may read only that one.
"""

import contextlib
import os
import random

from fuzz.damage import damaged
from mrcore import Shuffle, SpillError

JUNK = [b"\0", b"\xff", b"\x80" * 12, b"\0" * 8, b"\0" * 4096, b"\xff" * 4]
BLOCK_HEADER = 16


def damage_spill(shuffle, rng):
    descriptor = shuffle._sort._store.file(0).descriptor
    data = os.pread(descriptor, 1 << 30, 0)
    choice = rng.random()
    if choice < 0.5 and data:
        # What guides a search is the start of a block, or the index after the last.
        at = 0
        for _ in range(rng.randrange(3)):
            at += BLOCK_HEADER + int.from_bytes(data[at + 8 : at + 12], "little")
        os.pwrite(descriptor, rng.randbytes(1), (at + rng.randrange(24)) % len(data))
    else:
        data = b"" if choice < 0.6 else damaged(data, rng, JUNK)
        os.pwrite(descriptor, data, 0)
        os.ftruncate(descriptor, len(data))


def try_seed(seed, folder):
    rng = random.Random(seed)
    width, is_even, partitions = rng.choice([30, 200, 3000]), rng.random() < 0.5, rng.choice([1, 4])
    pairs = [
        (rng.randbytes(3), rng.randbytes(width if is_even else rng.randrange(2 * width)))
        for _ in range(250_000 // (width + 40))
    ]
    starts = [bytes([256 * number // partitions]) for number in range(1, partitions)]
    resources = {"raw": True, "memory": rng.choice(["64K", "100K"]), "threads": 1, "tmp": folder}
    if rng.random() < 0.5:
        resources["compress_spills"], pairs = True, [(key, value[:9] * (len(value) // 9)) for key, value in pairs]
    expected = [[] for _ in range(partitions)]
    for pair in sorted(pairs, key=lambda pair: pair[0]):
        expected[pair[0][0] * partitions // 256].append(pair)

    with Shuffle(partitions, split_keys=starts, **resources) as shuffle:
        pause = rng.choice([len(pairs), rng.randrange(len(pairs) // 2, len(pairs))])
        shuffle.extend(pairs[:pause])
        damage_spill(shuffle, rng)
        shuffle.extend(pairs[pause:])
        for number in range(partitions):
            with contextlib.suppress(SpillError):
                is_right = list(shuffle.partition(number)) == expected[number]
                assert is_right, f"partition {number} is wrong"

    with Shuffle(**resources) as sender, Shuffle(**resources) as receiver, contextlib.suppress(SpillError):
        sender.extend(expected[0][:20])
        receiver.add_block(damaged(next(sender.blocks(0)), rng, JUNK))
        assert list(receiver.partition(0)) == expected[0][:20]
