"""Output rows as JSON Lines."""

cimport cython
from libc.math cimport isfinite
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.bits cimport HIGHS, bytes_below, bytes_equal, first_bytes, load64, store64
from mrcore._native.base.memory cimport Buffer, append, append_byte, append_foreign, room
from mrcore._native.base.utf8 cimport is_utf8
from mrcore._native.json.nested_text cimport append_nested, nested_text
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cell_printing cimport append_text
from mrcore._native.values.cells cimport BOOL, BYTES, DATE, FLOAT, NOTHING, OBJECT, TEXT, ZONED, Cell
from mrcore._native.values.py_values cimport to_object

from mrcore._native.values.spelling import as_json
from mrcore.errors import OutputError, abridged

cdef enum:
    DATE_SIZE = 10

cdef const char* HEX_DIGITS = b"0123456789abcdef"


@cython.final
cdef class JsonLinesSink(Sink):
    """Each row is an object with the given names. JSON has no NaN or infinity, so those are null."""

    cdef Buffer openings  # This has what stands before each value, such as `,"city":`, end to end.
    cdef Buffer bounds
    cdef list names

    def __init__(self, names):
        cdef size_t end = 0
        self.openings, self.bounds, self.names = Buffer(), Buffer(), list(names)
        append_foreign(self.bounds, &end, sizeof(size_t))
        for place, name in enumerate(self.names):
            self.openings.extend(f"{',' * (place > 0)}{as_json(name)}:".encode())
            end = self.openings.size
            append_foreign(self.bounds, &end, sizeof(size_t))

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef const size_t* bounds = <size_t*>self.bounds.data
        cdef size_t i
        append_byte(out, c"{")
        for i in range(min(width, self.bounds.size // sizeof(size_t) - 1)):
            append(out, self.openings.data + bounds[i], bounds[i + 1] - bounds[i])
            if row[i].kind == TEXT or row[i].kind == BYTES:
                if not append_string(out, row[i].data, row[i].size):
                    self.write_in_python(out, &row[i], i)
            elif nested_text(&row[i]):
                append_nested(out, &row[i])
            elif row[i].kind == OBJECT:
                self.write_in_python(out, &row[i], i)
            else:
                append_plain(out, &row[i])
        return append_foreign(out, b"}\n", 2)

    cdef int write_in_python(self, Buffer out, const Cell* cell, size_t column) except -1 with gil:
        try:
            out.extend(as_json(to_object(cell)).encode())
        except UnicodeDecodeError as error:
            cause = f"{abridged(error.object)} is not UTF-8, as JSON must be; Parquet can hold it"
            raise OutputError(f"output column {self.names[column]}: {cause}") from None
        return 0


cdef inline int append_plain(Buffer out, const Cell* cell) except -1 nogil:
    cdef size_t start = out.size + 1
    if cell.kind == NOTHING or cell.kind == FLOAT and not isfinite(cell.real):
        return append_foreign(out, b"null", 4)
    if cell.kind == BOOL:
        return append_foreign(out, b"true", 4) if cell.number else append_foreign(out, b"false", 5)
    if not DATE <= cell.kind <= ZONED:
        return append_text(out, cell)
    append_byte(out, c'"')
    append_text(out, cell)
    if cell.kind != DATE:
        out.data[start + DATE_SIZE] = c"T"
    return append_byte(out, c'"')


cdef inline bint append_string(Buffer out, const uint8_t* data, size_t size) except -1 nogil:
    """Returns False, and appends nothing, if the text is not UTF-8."""
    cdef uint8_t* p = room(out, size + 2)
    cdef uint64_t word, within, suspect = 0, high = 0
    cdef size_t at = 0
    p[0] = c'"'
    while at < size:
        word = load64(data + at)
        within = first_bytes(size - at)
        suspect |= (bytes_below(word, c" ") | bytes_equal(word, c'"') | bytes_equal(word, c"\\")) & within
        high |= word & HIGHS & within
        store64(p + 1 + at, word)
        at += 8
    if high and not is_utf8(data, size):
        return False
    out.size += 1 if suspect else 1 + size
    for at in range(size if suspect else 0):
        append_escaped_byte(out, data[at])
    append_byte(out, c'"')
    return True


cdef inline int append_escaped_byte(Buffer out, uint8_t byte) except -1 nogil:
    if byte >= c" " and byte != c'"' and byte != c"\\":
        return append_byte(out, byte)
    append_byte(out, c"\\")
    if byte >= c" " or byte == c"\n" or byte == c"\r" or byte == c"\t":
        return append_byte(out, c"n" if byte == c"\n" else c"r" if byte == c"\r" else c"t" if byte == c"\t" else byte)
    append_foreign(out, b"u00", 3)
    append_byte(out, HEX_DIGITS[byte >> 4])
    return append_byte(out, HEX_DIGITS[byte & 15])
