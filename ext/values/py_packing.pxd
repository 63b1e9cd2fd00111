# Any picklable Python value as packed bytes, and back. Everything here needs the GIL.
# Packed bytes may hold pickles, so only those from a trusted source may be unpacked.

from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.values.catalog cimport Catalog
from mrcore._native.values.cells cimport Cell

cdef enum:
    # These tags continue those of cell_packing.pxd. A varint follows each but the last: a count, an index or a size.
    TUPLE = 32
    LIST
    DICT
    INSTANCE  # The catalog has its Form, and its parts follow.
    ENTRY  # The value is in the catalog.
    LOCAL_TIME  # The varint is twice its zone's number in the catalog, plus its fold. A TIMESTAMP follows.
    DECIMAL_TEXT
    PICKLE
    JSON_TEXT  # The value is still valid JSON on one line, in UTF-8. It is parsed only when it is unpacked.
    # The value is still in another library's form. A 32-bit size follows, and then the pickle of a function, which
    # makes the value from all the bytes after it. Tag, size and pickle are the cell's prefix.
    FOREIGN

cdef enum:
    FOREIGN_HEAD = 5  # The tag and the size take this many bytes.

# Packs a value, so that it unpacks as the same type. The catalog must be None if the bytes may leave the process.
# Named tuples, dataclasses, enums and time zones with rules are then pickled.
cdef int pack_object(Buffer out, object value, Catalog catalog) except -1
# Unpacks any value but a FOREIGN one, and moves `p` past it.
cdef object unpack_object(const uint8_t** p, Catalog catalog)
# Unpacks the value of an OBJECT cell.
cdef object object_in(const Cell* cell)
# Returns the function that makes the value of a FOREIGN cell.
cdef object maker_of(const Cell* cell)
