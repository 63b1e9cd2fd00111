# Key fields as bytes whose memcmp order is their order. docs/keys.md draws the format, which never changes. Nothing
# here needs the GIL, and all bytes given are borrowed and must obey the padding rule (bits.pxd).

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from mrcore._native.base.bits cimport (
    bytes_below,
    double_bits,
    first_bytes,
    likely,
    load64,
    store32,
    store64,
    swap32,
    swap64,
    uint128_t,
    zero_bytes,
)
from mrcore._native.base.memory cimport Arena, Buffer, room
from mrcore._native.values.cells cimport (
    BYTES,
    DATE,
    FLOAT,
    INTEGER,
    NOTHING,
    TEXT,
    TIMESTAMP,
    ZONED,
    Cell,
    is_exact,
    magnitude,
    set_bytes,
    set_exact,
)

cdef enum:
    END = 0x00  # This byte ends text, bytes, a tuple or a list.
    ESCAPE = 0x01  # In text and bytes, 00 is written 01 01 and 01 is written 01 02.

    TAG_NONE = 0x01
    TAG_ZERO = 0x30  # A number's tag is this plus or minus its width, or one of the next two.
    LONG_NUMBER = 17  # The number is wider than 16 bytes, and its width follows the tag.
    INFINITE = 18
    TAG_NAN = 0x43
    TAG_TEXT = 0x50
    TAG_BYTES = 0x51
    TAG_DATE = 0x58
    TAG_TIMESTAMP = 0x59
    TAG_INSTANT = 0x5A
    TAG_DURATION = 0x5B
    TAG_CLOCK = 0x5C  # This is a time of day.
    TAG_ZONED_CLOCK = 0x5D
    TAG_UUID = 0x5E
    TAG_TUPLE = 0x60
    TAG_LIST = 0x61
    DESCENDING = 0x80  # This bit is set in the tag of a field whose bytes are all inverted.

    SECONDS_BITS = 39  # A time is stored as seconds since 1970, plus 2 to this power.
    SPAN_SIZE = 10  # A duration or a time of day takes this many bytes after its tag.
    UUID_SIZE = 16

    SHORT_TEXT = 32
    SHORT_FIELD = SHORT_TEXT + 2
    MAX_NESTING = 100
    WHOLE_KEY = -1  # As a number of fields, this means all of them.

cdef struct Number:
    # A Number holds the parts of a finite number's field. The pointers borrow from the key, whose bytes are still XORed
    # with `flip`.
    bint negative
    uint8_t flip
    const uint8_t* whole  # These bytes are big-endian and hold twice the integer part, plus 1 if there is a fraction.
    size_t whole_size
    double fraction  # The fraction is rounded down.
    const uint8_t* digits  # These spell a fraction that no double equals. Otherwise this is NULL.
    const uint8_t* end

cdef int append_string(Buffer out, uint8_t tag, const uint8_t* data, size_t size) except -1 nogil
cdef int append_any_field(Buffer out, const Cell* cell) except -1 nogil  # The cell must not be an OBJECT.

# These return the address after the field, or NULL if it is malformed or passes `end`.
cdef const uint8_t* skip_field(const uint8_t* p, const uint8_t* end) noexcept nogil
cdef const uint8_t* read_number(const uint8_t* p, const uint8_t* end, Number* number) noexcept nogil

# Returns the size of a key's first `fields` fields. Raises if it has fewer.
cdef Py_ssize_t fields_size(const uint8_t* key, size_t size, int fields) except -1 nogil

# Decodes a well-formed field and returns the address after it. The cell is right only if `survives_key` held for the
# one encoded. It borrows from the key, or from `arena` if the bytes had to be changed.
cdef const uint8_t* read_field(const uint8_t* p, const uint8_t* end, Cell* cell, Arena arena) except NULL nogil


cdef inline bint survives_key(const Cell* cell) noexcept nogil:
    """Returns True if the cell can be restored from its field. A field does not tell 2.50 from 2.5, or True from 1."""
    return 1 << cell.kind & (1 << NOTHING | 1 << INTEGER | 1 << TEXT | 1 << BYTES | 1 << DATE | 1 << TIMESTAMP) != 0


cdef inline void invert(Buffer out, size_t start) noexcept nogil:
    """Makes the bytes from `start` on sort the other way."""
    cdef uint8_t* p = out.data + start
    cdef uint8_t* end = out.data + out.size
    while p < end:
        store64(p, ~load64(p))
        p += 8


cdef inline int append_plain_string(Buffer out, uint8_t tag, const uint8_t* data, size_t size) except -1 nogil:
    """Appends what `append_string` would, but is faster when nothing needs escaping."""
    cdef uint8_t* p = room(out, size + 2)
    cdef uint64_t word, low = 0
    cdef size_t at = 0
    p[0] = tag
    while at + 16 < size:
        word = load64(data + at)
        low |= bytes_below(word, ESCAPE + 1)
        store64(p + 1 + at, word)
        at += 8
    # The last two words are always taken, so that short texts of mixed lengths mispredict no branch.
    word = load64(data + at)
    low |= bytes_below(word, ESCAPE + 1) & first_bytes(size - at)
    store64(p + 1 + at, word)
    word = load64(data + at + 8)
    low |= bytes_below(word, ESCAPE + 1) & first_bytes(max(size - at, <size_t>8) - 8)
    store64(p + 9 + at, word)
    if low:
        return append_string(out, tag, data, size)
    p[size + 1] = END
    out.size += size + 2
    return 0


cdef inline bint put_two_words(uint8_t* p, const uint8_t* text, size_t size, uint64_t flip) noexcept nogil:
    """Stores 16 bytes of text XORed with `flip`. Returns False if a byte among the first `size` needs escaping."""
    cdef uint64_t first = load64(text), second = load64(text + 8)
    store64(p, first ^ flip)
    store64(p + 8, second ^ flip)
    return not (
        bytes_below(first, ESCAPE + 1) & first_bytes(size)
        | bytes_below(second, ESCAPE + 1) & first_bytes(max(size, <size_t>8) - 8)
    )


cdef inline uint8_t* put_short_field(uint8_t* p, const Cell* cell, uint64_t flip) noexcept nogil:
    """Writes a common field, of at most SHORT_FIELD bytes, and returns the address after it, or NULL for any other.

    `flip` is all ones for a descending field, else 0.
    """
    cdef uint64_t number
    cdef size_t size
    if cell.kind == TEXT:
        size = cell.size
        if size > SHORT_TEXT or not put_two_words(p + 1, cell.data, size, flip):
            return NULL
        if size > 16 and not put_two_words(p + 17, cell.data + 16, size - 16, flip):
            return NULL
        p[0] = TAG_TEXT ^ flip
        p[size + 1] = END ^ flip
        return p + size + 2
    if cell.kind == DATE:
        store64(p, (TAG_DATE | <uint64_t>swap32(<uint32_t>cell.ticks ^ 0x80000000U) << 8) ^ flip)
        return p + 5
    if not is_exact(cell) or cell.scale or <uint64_t>(cell.number >> 64) | <uint64_t>cell.number >> 55:
        return NULL
    # The tag and the doubled number fit one word.
    number = swap64(<uint64_t>cell.number << 1)
    size = 8 - zero_bytes(number | <uint64_t>1 << 63) - (number == 0)
    store64(p, (TAG_ZERO + size | number >> (56 - 8 * size)) ^ flip)
    return p + 1 + size


cdef inline uint8_t* put_number_field(uint8_t* p, const Cell* cell, uint64_t flip) noexcept nogil:
    """Does as `put_short_field`, for the other integers, floats and times whose parts each fit a word."""
    cdef uint64_t whole, negative, fraction = 0
    cdef double real
    if cell.kind == TIMESTAMP or cell.kind == ZONED:
        p[0] = (TAG_TIMESTAMP if cell.kind == TIMESTAMP else TAG_INSTANT) ^ flip
        store64(p + 1, swap64(<uint64_t>(cell.ticks - cell.zone + (<int64_t>1 << SECONDS_BITS)) << 24) ^ flip)
        store32(p + 6, swap32(cell.scale) ^ flip)
        return p + 10
    if cell.kind == FLOAT and fabs(cell.real) < 2.0 ** 62:
        real, negative = fabs(cell.real), -<uint64_t>(cell.real < 0)
        whole = <int64_t>real
        fraction = double_bits(real - <double><int64_t>whole) << 1
    elif is_exact(cell) and not cell.scale and not magnitude(cell.number) >> 63:
        whole, negative = <uint64_t>magnitude(cell.number), -<uint64_t>(cell.number < 0)
    else:
        return NULL
    whole = swap64(whole << 1 | (fraction != 0))
    cdef size_t size = 8 - zero_bytes(whole | <uint64_t>1 << 63) - (whole == 0)
    p[0] = (TAG_ZERO + ((size ^ negative) - negative)) ^ flip
    store64(p + 1, whole >> (64 - 8 * size & 63) ^ negative ^ flip)
    store64(p + 1 + size, swap64(fraction) ^ negative ^ flip)
    return p + 1 + size + 8 * (fraction != 0)


cdef inline bint read_small_number(const uint8_t* p, int64_t* number) noexcept nogil:
    """Decodes an ascending field if it is a whole number from 1 to below 2**63. Returns False for any other."""
    cdef uint8_t width = p[0] - TAG_ZERO
    if not 0 < width <= 8:
        return False
    cdef uint64_t doubled = swap64(load64(p + 1)) >> (64 - 8 * width)
    number[0] = doubled >> 1
    return not doubled & 1


cdef inline const uint8_t* read_usual_field(const uint8_t* p, Cell* cell) noexcept nogil:
    """Does as `read_field` for a small number or short text, if it ascends. Returns NULL for any other field."""
    cdef uint64_t first, second
    cdef int64_t number
    cdef size_t size
    if p[0] == TAG_TEXT:
        first, second = bytes_below(load64(p + 1), ESCAPE + 1), bytes_below(load64(p + 9), ESCAPE + 1)
        size = zero_bytes(first) if first else 8 + zero_bytes(second | <uint64_t>1 << 63)
        if p[1 + size] != END:
            return NULL
        set_bytes(cell, TEXT, p + 1, size)
        return p + size + 2
    if not read_small_number(p, &number):
        return NULL
    cdef const uint8_t* after = p + 1 + (p[0] - TAG_ZERO)
    set_exact(cell, INTEGER, number, 0)
    return after


cdef inline int append_field(Buffer out, const Cell* cell, bint descending) except -1 nogil:
    cdef size_t start = out.size
    cdef uint8_t* after
    if cell.kind == TEXT:
        append_plain_string(out, TAG_TEXT, cell.data, cell.size)
    else:
        after = put_short_field(room(out, SHORT_FIELD), cell, -<uint64_t>descending)
        if likely(after != NULL):
            out.size = after - out.data
            return 0
        append_any_field(out, cell)
    if descending:
        invert(out, start)
    return 0
