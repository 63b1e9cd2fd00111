"""Rows as Hadoop prints them: as key-tab-value lines, and as JSON."""

cimport cython
from libc.float cimport DBL_MIN, FLT_MIN
from libc.math cimport isfinite, isnan, signbit
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport atoi, strtod, strtof
from libc.string cimport strchr, strlen

from mrcore._native.base.bits cimport leading_zeros
from mrcore._native.base.memory cimport append_byte, append_foreign
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cell_printing cimport append_escaped, append_text
from mrcore._native.values.cells cimport BOOL, BYTES, FLOAT, NOTHING, TEXT, Cell, is_exact, set_float
from mrcore._native.values.py_values cimport to_object

from mrcore.errors import OutputError, abridged

cdef const char* HEX = "0123456789abcdef"


cdef inline int append_word(Buffer out, const char* word) except -1 nogil:
    return append_foreign(out, word, strlen(word))


cdef int append_java_float(Buffer out, double real, bint single) except -1 nogil:
    cdef char[40] spelled
    cdef Cell cell
    if not isfinite(real):
        return append_word(out, "NaN" if isnan(real) else "Infinity" if real > 0 else "-Infinity")
    if signbit(real):
        append_byte(out, c"-")
        real = -real
    if 1e7 <= real < 2.0 ** 63 and real == <uint64_t>real:
        return append_whole(out, <uint64_t>real, 24 if single else 53)
    if real and (single or not 1e-3 <= real < 1e7):
        spell_shortest(spelled, real, single)
        real = strtod(spelled, NULL)
        if not 1e-3 <= real < 1e7:
            return append_scientific(out, spelled, strchr(spelled, c"e"), atoi(strchr(spelled, c"e") + 1))
    set_float(&cell, real)
    return append_text(out, &cell)


cdef int append_whole(Buffer out, uint64_t number, int precise_bits) except -1 nogil:
    """Appends a large whole number.

    The Javas that Hadoop runs on round it only to a power of ten within a quarter of its last bit.
    """
    cdef char[40] spelled
    cdef uint64_t unit = 1
    while unit * 10 <= 1ULL << max(62 - leading_zeros(number) - precise_bits, 0):
        unit *= 10
    cdef int size = snprintf(spelled, 40, "%llu", <unsigned long long>((number + unit // 2) // unit * unit))
    return append_scientific(out, spelled, spelled + size, size - 1)


cdef void spell_shortest(char* spelled, double real, bint single) noexcept nogil:
    # Up to this many digits only one decimal reads back, so shorter ones are it without its last zeros.
    cdef int digits = 2 if real < (FLT_MIN if single else DBL_MIN) else 6 if single else 15
    while True:
        snprintf(spelled, 40, "%.*e", digits - 1, real)
        if digits == 17 or (strtof(spelled, NULL) if single else strtod(spelled, NULL)) == real:
            return
        digits += 1


cdef int append_scientific(Buffer out, const char* digits, const char* end, int exponent) except -1 nogil:
    """Appends d.dddEn. `digits` must have at least two digits, and the locale's decimal mark may follow the first."""
    cdef const char* fraction = digits + 1
    cdef char[16] power
    while not c"0" <= fraction[0] <= c"9":
        fraction += 1
    while end > fraction + 1 and (end - 1)[0] == c"0":
        end -= 1
    append_byte(out, digits[0])
    append_byte(out, c".")
    append_foreign(out, fraction, end - fraction)
    return append_foreign(out, power, snprintf(power, 16, "E%d", exponent))


def java_float(double real, bint single=False):
    cdef Buffer out = Buffer()
    append_java_float(out, <float>real if single else real, single)
    return str(out, "ascii")


cdef int append_hex(Buffer out, const Cell* cell, bint spaced) except -1 nogil:
    cdef size_t i
    for i in range(cell.size):
        if i and spaced:
            append_byte(out, c" ")
        append_byte(out, HEX[cell.data[i] >> 4])
        append_byte(out, HEX[cell.data[i] & 15])
    return 0


@cython.final
cdef class KeyValueSink(Sink):
    """Writes rows as TextOutputFormat does, but a value that would break its line is escaped or else refused.

    `types` names the Writables of the first columns, where those are known. If it `is_raw`, values stay as they are.
    """

    cdef Buffer singles, texts
    cdef bint escapes, is_raw

    def __init__(self, bint escapes, types=(), bint is_raw=False):
        self.is_raw = is_raw
        self.escapes, self.singles, self.texts = escapes, Buffer(), Buffer()
        self.singles.extend(bytes([type == "FloatWritable" for type in types]))
        self.texts.extend(bytes([type == "Text" for type in types]))

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef size_t i, written = 0
        for i in range(width):
            if row[i].kind == NOTHING and width <= 2:
                continue
            if written:
                append_byte(out, c"\t")
            self.write_cell(out, &row[i], i, i + 1 == width)
            written += 1
        return append_byte(out, c"\n") if written else 0

    cdef int write_cell(self, Buffer out, const Cell* cell, size_t column, bint is_last) except -1 nogil:
        cdef bint is_typed = column < self.texts.size
        cdef size_t start = out.size, at
        if cell.kind == FLOAT:
            return append_java_float(out, cell.real, is_typed and self.singles.data[column])
        if cell.kind == BOOL:
            return append_word(out, "true" if cell.number else "false")
        if cell.kind == BYTES and not (is_typed and self.texts.data[column]):
            return append_hex(out, cell, True)
        if self.escapes:
            return append_escaped(out, cell, 1)
        append_text(out, cell)
        for at in range(out.size if self.is_raw else start, out.size):
            if out.data[at] == c"\n" or out.data[at] == c"\r" or out.data[at] == c"\t" and not is_last:
                with gil:
                    raise OutputError(f"{abridged(to_object(cell))} would break its line; use tsv, which has escapes")
        return 0


@cython.final
cdef class JsonSink(Sink):
    """Writes a SequenceFile's rows as `[key, value]`. A side that is not one plain value is a list of its fields."""

    cdef size_t key_fields
    cdef bint key_is_list, value_is_list

    def __init__(self, size_t key_fields, bint key_is_list, bint value_is_list):
        self.key_fields, self.key_is_list, self.value_is_list = key_fields, key_is_list, value_is_list

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef size_t key_fields = min(self.key_fields, width)
        append_byte(out, c"[")
        append_json_side(out, row, key_fields, self.key_is_list)
        append_byte(out, c",")
        append_json_side(out, row + key_fields, width - key_fields, self.value_is_list)
        return append_word(out, "]\n")


cdef int append_json_side(Buffer out, const Cell* cells, size_t count, bint is_list) except -1 nogil:
    cdef size_t i
    append_word(out, "[" if is_list else "")
    for i in range(count):
        if i:
            append_byte(out, c",")
        append_json(out, &cells[i])
    return append_word(out, "]" if is_list else "")


cdef int append_json(Buffer out, const Cell* cell) except -1 nogil:
    if cell.kind == FLOAT:
        return append_java_float(out, cell.real, False)
    if cell.kind == BOOL:
        return append_word(out, "true" if cell.number else "false")
    if is_exact(cell):
        return append_text(out, cell)
    if cell.kind != TEXT and cell.kind != BYTES:
        return append_word(out, "null")
    append_byte(out, c'"')
    if cell.kind == BYTES:
        append_hex(out, cell, False)
    else:
        append_json_text(out, cell.data, cell.data + cell.size)
    return append_byte(out, c'"')


cdef int append_json_text(Buffer out, const uint8_t* p, const uint8_t* end) except -1 nogil:
    cdef uint32_t point
    cdef int more
    while p < end:
        point = p[0]
        more = 0 if point < 0x80 else 1 if point < 0xE0 else 2 if point < 0xF0 else 3
        point &= 0x3F >> more if more else 0x7F
        p += 1
        for _ in range(more):
            point = point << 6 | p[0] & 0x3F
            p += 1
        if point == c'"' or point == c"\\" or point == c"\n" or point == c"\r" or point == c"\t":
            append_byte(out, c"\\")
            append_byte(out, c"n" if point == c"\n" else c"r" if point == c"\r" else c"t" if point == c"\t" else point)
        elif 0x20 <= point < 0x7F:
            append_byte(out, point)
        elif point < 0x10000:
            append_unit(out, point)
        else:
            append_unit(out, 0xD800 + ((point - 0x10000) >> 10))
            append_unit(out, 0xDC00 + (point & 0x3FF))
    return 0


cdef inline int append_unit(Buffer out, uint32_t unit) except -1 nogil:
    cdef int shift
    append_word(out, "\\u")
    for shift in range(12, -1, -4):
        append_byte(out, HEX[unit >> shift & 15])
    return 0
