def damaged(data, rng, pieces):
    """With a few bytes replaced, added, dropped or cut off. `pieces` are bytes that mean something to the parser."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at, junk = rng.randint(0, len(data)), rng.choice([*pieces, b"", rng.randbytes(1), rng.randbytes(4)])
        data[at : at + rng.choice([len(junk), len(junk), 1, 0, len(data)])] = junk
    return bytes(data)
