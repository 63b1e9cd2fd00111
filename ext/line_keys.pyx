"""Finding a line's sort keys, and putting the line together again."""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memchr

from mrcore._native.bits cimport bytes_below, get_varint, load64, put_varint, trailing_zeros
from mrcore._native.collation cimport (
    append_general,
    append_human,
    append_numeric,
    append_version,
    is_blank,
    skip_blanks,
)
from mrcore._native.keys cimport invert
from mrcore._native.memory cimport append, append_byte, room
from mrcore._native.records cimport value_of


cdef extern from "shift.h" nogil:
    void shift "mr_shift"(uint8_t* to, const uint8_t* source, size_t size, uint8_t terminator, uint8_t flip)
    void unshift "mr_unshift"(uint8_t* to, const uint8_t* source, size_t size, uint8_t terminator, uint8_t flip)

cdef enum:
    MAX_VARINT = 10

cdef struct Fields:
    # A cursor over a line's fields.
    const uint8_t* line
    const uint8_t* line_end
    int separator
    size_t passed  # how many have been found; the last of them is from `start` to `end`
    const uint8_t* start
    const uint8_t* end


cdef inline const uint8_t* next_blank(const uint8_t* p, const uint8_t* end) noexcept nogil:
    cdef uint64_t low
    while p < end:
        low = bytes_below(load64(p), c" " + 1)
        if not low:
            p += 8
            continue
        p += trailing_zeros(low) >> 3
        if is_blank(p[0]):
            break
        p += 1
    return p if p < end else end


cdef inline void go_to_field(Fields* fields, size_t number) noexcept nogil:
    """A field that the line lacks is empty, at its end."""
    if fields.passed > number + 1:
        fields.passed = 0
    while fields.passed <= number:
        if not fields.passed:
            fields.start = fields.line
        elif fields.end == fields.line_end:
            fields.start, fields.passed = fields.end, number + 1
            return
        else:
            fields.start = fields.end + (fields.separator >= 0)
        if fields.separator < 0:
            fields.end = next_blank(skip_blanks(fields.start, fields.line_end), fields.line_end)
        else:
            fields.end = <const uint8_t*>memchr(fields.start, fields.separator, fields.line_end - fields.start)
            if not fields.end:
                fields.end = fields.line_end
        fields.passed += 1


cdef inline const uint8_t* find_place(Fields* fields, const Place* place) noexcept nogil:
    cdef const uint8_t* p = fields.line
    if place.field:
        go_to_field(fields, place.field)
        p = fields.start
    if place.skips_blanks:
        p = skip_blanks(p, fields.line_end)
    return p + min(place.byte, <size_t>(fields.line_end - p))


cdef inline void find_key(Fields* fields, SortKey* key) noexcept nogil:
    cdef const uint8_t* end = fields.line_end
    key.text = find_place(fields, &key.start)
    if key.end.byte:
        end = find_place(fields, &key.end)
    elif key.end.field < <size_t>(fields.line_end - fields.line):
        go_to_field(fields, key.end.field)
        end = fields.end
    key.size = end - key.text if end > key.text else 0


cdef const uint8_t* upper_cased(Buffer into, const uint8_t* text, size_t size) except NULL nogil:
    cdef uint8_t* to = room(into, size)
    cdef size_t i
    for i in range(size):
        to[i] = text[i] - <uint8_t>(0x20 if <uint8_t>(text[i] - c"a") < 26 else 0)
    return to


cdef inline int append_sort_key(LineCoder coder, Buffer out, const SortKey* key) except -1 nogil:
    cdef const uint8_t* text = upper_cased(coder.folded, key.text, key.size) if key.folds else key.text
    cdef size_t start = out.size
    cdef uint8_t* to
    if not key.ordering:
        to = room(out, key.size + 1)
        shift(to, text, key.size, coder.terminator, key.flip)
        to[key.size] = key.flip
        out.size = start + key.size + 1
        return 0
    if key.ordering == c"n":
        append_numeric(out, text, key.size)
    elif key.ordering == c"h":
        append_human(out, text, key.size)
    elif key.ordering == c"g":
        append_general(out, text, key.size)
    else:
        append_version(out, text, key.size)
    if key.flip:
        invert(out, start)
    return 0


cdef inline int append_rest(LineCoder coder, Buffer out, const uint8_t* line, size_t size) except -1 nogil:
    cdef uint8_t* to = room(out, coder.rest_size)
    cdef const uint8_t* p = line
    cdef const SortKey* key
    cdef size_t i
    for i in range(coder.lifted_count):
        key = coder.lifted[i]
        shift(to, p, key.text - p, coder.terminator, coder.flip)
        to += key.text - p
        p = key.text + key.size
    shift(to, p, line + size - p, coder.terminator, coder.flip)
    out.size += coder.rest_size
    return 0


cdef Place place_of(place) except *:
    field, byte, skips_blanks = place
    return Place(field, byte, skips_blanks)


@cython.final
cdef class LineCoder:
    def __init__(self, keys, lifted, bytes separator, bytes terminator, *, bint reverse, bint unique, bint stable):
        """`lifted` has the numbers of the keys to lift, in the line's order. No separator means blanks."""
        self.terminator = ord(terminator)
        self.separator = ord(separator) if separator else -1
        self.plain, self.unique, self.stable = not keys and not reverse, unique, stable
        self.flip = 0xFF if reverse else 0
        self.key_count, self.lifted_count = len(keys), len(lifted)
        self.storage, self.folded = Buffer(self.key_count * (sizeof(SortKey) + sizeof(SortKey*))), Buffer()
        self.keys = <SortKey*>self.storage.data
        self.lifted = <SortKey**>(self.keys + self.key_count)
        for i, (start, end, ordering, descends, folds) in enumerate(keys):
            self.keys[i].start, self.keys[i].end = place_of(start), place_of(end)
            self.keys[i].ordering = ord(ordering or "\0")
            self.keys[i].flip = 0xFF if descends else 0
            self.keys[i].folds = folds
        for i, number in enumerate(lifted):
            self.lifted[i] = &self.keys[<size_t>number]

    cdef int append_key(self, Buffer out, const uint8_t* line, size_t size) except -1 nogil:
        if self.plain:
            return append(out, line, size)
        cdef Fields fields = Fields(line, line + size, self.separator, 0, line, line)
        cdef size_t start = out.size, i
        for i in range(self.key_count):
            find_key(&fields, &self.keys[i])
            self.keys[i].offset = out.size - start
            append_sort_key(self, out, &self.keys[i])
        self.rest_size = size
        for i in range(self.lifted_count):
            self.rest_size -= self.lifted[i].size
        if not self.stable:
            append_rest(self, out, line, size)
            append_byte(out, self.flip)
        return 0

    cdef int append_value(self, Buffer out, const uint8_t* line, size_t size) except -1 nogil:
        cdef uint8_t* to = put_varint(room(out, MAX_VARINT * (1 + 3 * self.lifted_count)), self.rest_size)
        cdef const uint8_t* p = line
        cdef const SortKey* key
        cdef size_t i
        for i in range(self.lifted_count):
            key = self.lifted[i]
            to = put_varint(put_varint(put_varint(to, key.text - p), key.offset), key.size)
            p = key.text + key.size
        out.size = to - out.data
        return append_rest(self, out, line, size) if self.stable else 0

    cdef int append_line(self, Buffer out, const Record* record) except -1 nogil:
        cdef uint8_t* to = room(out, record.key_size + record.value_size)
        cdef uint8_t terminator = self.terminator, flip = self.flip
        cdef uint64_t rest_size, gap, offset, size
        cdef const uint8_t* p = get_varint(value_of(record), &rest_size)
        cdef const uint8_t* rest_end = value_of(record) + record.value_size if self.stable else value_of(record) - 1
        cdef const uint8_t* rest = rest_end - rest_size
        cdef size_t i
        for i in range(self.lifted_count):
            p = get_varint(get_varint(get_varint(p, &gap), &offset), &size)
            unshift(to, rest, gap, terminator, flip)
            unshift(to + gap, record.key + offset, size, terminator, self.lifted[i].flip)
            rest += gap
            to += gap + size
        unshift(to, rest, rest_end - rest, terminator, flip)
        to += rest_end - rest
        to[0] = terminator
        out.size = to + 1 - out.data
        return 0
