"""Column storage."""

cimport cython

from mrcore._native.values.cells cimport MAX_DIGITS, NOTHING, ZONED

from mrcore._native.values.cells import KINDS


@cython.final
cdef class Storage:
    """`type` is that of the values in Python, or None if they have no one type."""

    def __init__(
        self, Encoding encoding, width, type, *, precision=MAX_DIGITS, scale=0, per_tick=1, zone=None, values=None
    ):
        self.encoding, self.width, self.precision, self.scale = encoding, width, precision, scale
        self.kind = KINDS.get(type, NOTHING) if zone is None else ZONED
        self.per_tick, self.zone, self.values = per_tick, zone, values
