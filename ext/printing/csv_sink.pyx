"""Output rows as delimited text, quoted as RFC 4180 has it."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.bits cimport bytes_below, bytes_equal, first_bytes, load64, store64
from mrcore._native.base.memory cimport Buffer, append_byte, room
from mrcore._native.printing.nested_printing cimport NestedPrinters
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cell_printing cimport append_text
from mrcore._native.values.cells cimport BYTES, FLOAT, NOTHING, OBJECT, TEXT, Cell, set_bytes
from mrcore._native.values.number_parsing cimport FINE, is_digit, parse_literal
from mrcore._native.values.py_values cimport to_object

from mrcore._native.values.spelling import as_json


@cython.final
cdef class CsvSink(Sink):
    """None is an empty field, and empty text is `""`. If it `defuses`, text that would be a formula gets a ' first."""

    cdef uint8_t delimiter
    cdef bint defuses
    cdef Buffer spelled
    cdef NestedPrinters nested

    def __init__(self, str delimiter not None, bint defuses):
        self.delimiter, self.defuses, self.spelled, self.nested = ord(delimiter), defuses, Buffer(), NestedPrinters()

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef size_t i
        for i in range(width):
            if i:
                append_byte(out, self.delimiter)
            if row[i].kind == TEXT or row[i].kind == BYTES:
                self.write_text(out, &row[i])
            elif row[i].kind == OBJECT:
                self.write_object(out, &row[i])
            elif row[i].kind == NOTHING and width == 1:
                # Readers would pass over an empty line.
                self.write_quoted(out, NULL, 0, False)
            else:
                append_text(out, &row[i])
        return append_byte(out, c"\n")

    cdef inline int write_text(self, Buffer out, const Cell* text) except -1 nogil:
        cdef uint8_t* p = room(out, text.size)
        cdef uint64_t word, suspect = 0
        cdef size_t at = 0
        while at < text.size:
            word = load64(text.data + at)
            suspect |= (
                bytes_below(word, c"\r" + 1) | bytes_equal(word, c'"') | bytes_equal(word, self.delimiter)
            ) & first_bytes(text.size - at)
            store64(p + at, word)
            at += 8
        cdef bint is_formula = self.defuses and text.size and starts_formula(text)
        # Quotes also keep a first # from starting a comment, and a first space from being trimmed.
        if suspect or is_formula or not text.size or text.data[0] == c"#" or text.data[0] == c" ":
            return self.write_quoted(out, text.data, text.size, is_formula)
        out.size += text.size
        return 0

    cdef int write_quoted(self, Buffer out, const uint8_t* data, size_t size, bint is_formula) except -1 nogil:
        cdef uint8_t* p = room(out, 2 * size + 3)
        cdef size_t i
        p[0], p[1] = c'"', c"'"
        p += 1 + is_formula
        for i in range(size):
            p[0], p[1] = data[i], c'"'
            p += 1 + (data[i] == c'"')
        p[0] = c'"'
        out.size = p + 1 - out.data
        return 0

    cdef int write_object(self, Buffer out, const Cell* cell) except -1 nogil:
        cdef Cell text
        self.spelled.size = 0
        if not self.nested.write(self.spelled, cell):
            spell_in_python(self.spelled, cell)
        set_bytes(&text, TEXT, self.spelled.data, self.spelled.size)
        return self.write_text(out, &text)


cdef int spell_in_python(Buffer out, const Cell* cell) except -1 with gil:
    value = to_object(cell)
    spelled = as_json(value) if isinstance(value, (list, tuple, dict)) else str(value)
    out.extend(spelled.encode("utf-8", "surrogatepass"))
    return 0


cdef bint starts_formula(const Cell* text) noexcept nogil:
    """A number with a sign is none."""
    cdef Cell number
    if text.data[0] == c"+" or text.data[0] == c"-":
        return not is_digit(text.data[text.size - 1]) or parse_literal(text.data, text.size, FLOAT, &number) != FINE
    return text.data[0] in b"=@\t\r"
