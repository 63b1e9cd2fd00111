"""Upper and lower case, exactly as str.upper and str.lower give them."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from mrcore._native.base.bits cimport HIGHS, ONES, first_bytes, likely, load64, store64
from mrcore._native.base.memory cimport Arena, take
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.expressions cimport Node, evaluate
from mrcore._native.values.cells cimport NOTHING, TEXT, Cell, set_bytes
from mrcore._native.values.py_values cimport to_cell, to_object

cdef enum:
    CASED_BELOW = 0x20000
    CAPITAL_SIGMA = 0x3A3  # This is the one letter whose other case depends on its neighbours.
    MOST_GROWTH = 3

# For each case and code point, this table holds the result's UTF-8 in seven bytes and their count in the eighth. Python
# is asked when a code point is first met. Threads may race to store the same word.
cdef uint64_t[2][CASED_BELOW] learned


cdef uint64_t learn(bint upper, uint32_t point) except 0 with gil:
    letter = chr(point)
    data = (letter.upper() if upper else letter.lower()).encode("utf-8", "surrogatepass")
    learned[upper][point] = int.from_bytes(data, "little") | <object>len(data) << 56
    return learned[upper][point]


cdef int lower_in_python(const Cell* text, Cell* cell, Arena arena) except -1 with gil:
    return to_cell(to_object(text).lower(), cell, arena)


cdef int change_unicode(const Cell* text, bint upper, Cell* cell, Arena arena) except -1 nogil:
    cdef const uint8_t* p = text.data
    cdef uint8_t* to = take(arena, MOST_GROWTH * text.size)
    cdef uint32_t point
    cdef uint64_t changed
    cdef int size, i
    cell.data = to
    while p < text.data + text.size:
        size = 1 if p[0] < 0x80 else 2 if p[0] < 0xE0 else 3 if p[0] < 0xF0 else 4
        point = p[0] if size == 1 else p[0] & 0x7F >> size
        for i in range(1, size):
            point = point << 6 | p[i] & 0x3F
        if point == CAPITAL_SIGMA and not upper:
            return lower_in_python(text, cell, arena)
        if point < CASED_BELOW:
            changed = learned[upper][point] or learn(upper, point)
        else:
            changed = load64(p) & first_bytes(4) | <uint64_t>4 << 56
        store64(to, changed)
        to += changed >> 56
        p += size
    cell.size = to - cell.data
    return 0


cdef inline uint64_t change_ascii(uint64_t word, uint8_t first_letter) noexcept nogil:
    cdef uint64_t letters = (word + ONES * (0x80 - first_letter)) & ~(word + ONES * (0x80 - first_letter - 26))
    return word ^ (letters & HIGHS) >> 2


@cython.final
cdef class ChangeCase(Node):
    cdef Node text
    cdef bint upper

    def __init__(self, label, Node text not None, bint upper):
        self.text, self.upper = text, upper

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef Cell* texts = evaluate(self.text, batch)
        cdef uint8_t first_letter = c"a" if self.upper else c"A"
        cdef const uint8_t* data
        cdef uint8_t* to
        cdef uint64_t word, second, high
        cdef size_t i, row, at, size
        for i in range(batch.count):
            row = batch.rows[i]
            if likely(texts[row].kind == TEXT):
                data, size = texts[row].data, texts[row].size
                to = take(batch.arena, size)
                word, second = load64(data), load64(data + 8)
                high = word & first_bytes(size) | second & first_bytes(max(size, <size_t>8) - 8)
                store64(to, change_ascii(word, first_letter))
                store64(to + 8, change_ascii(second, first_letter))
                for at in range(16, size, 8):
                    word = load64(data + at)
                    high |= word & first_bytes(size - at)
                    store64(to + at, change_ascii(word, first_letter))
                set_bytes(&self.cells[row], TEXT, to, size)
                if high & HIGHS:
                    change_unicode(&texts[row], self.upper, &self.cells[row], batch.arena)
            elif texts[row].kind == NOTHING:
                self.cells[row].kind = NOTHING
            else:
                self.refuse(batch, row, &texts[row], "is not text")
        return 0
