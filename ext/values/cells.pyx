"""The kinds of cell, as Python names them."""

from datetime import date, datetime
from decimal import Decimal

KINDS = {
    bool: BOOL,
    int: INTEGER,
    Decimal: DECIMAL,
    float: FLOAT,
    str: TEXT,
    bytes: BYTES,
    date: DATE,
    datetime: TIMESTAMP,
}
NAMES = {kind: kind_type.__name__ for kind_type, kind in KINDS.items()}
NAMES |= {NOTHING: "None", ZONED: "datetime with a time zone", OBJECT: "Python object"}


cdef str kind_name(int kind):
    return NAMES[kind]
