"""Building one column. Nothing is rounded but a float that goes into a narrower one."""

cimport cython
from libc.math cimport fabs, isinf
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from mrcore._native.base.bits cimport (
    copy,
    hash_bytes,
    likely,
    load32,
    multiply_overflows,
    same_bytes,
    store32,
    store64,
    uint128_t,
)
from mrcore._native.base.memory cimport Arena, append, room
from mrcore._native.columns.column_storage cimport (
    BITS,
    FIXED,
    INLINE_BYTES,
    NANOSECONDS,
    NULLS,
    OBJECTS,
    OFFSETS,
    REAL,
    SIGNED,
    UNSIGNED,
    VIEWS,
    WIDE,
    is_valid_text,
)
from mrcore._native.values.cell_packing cimport pack_cell
from mrcore._native.values.cells cimport (
    BOOL,
    DATE,
    DECIMAL,
    FLOAT,
    NOTHING,
    OBJECT,
    POWERS_OF_TEN,
    TEXT,
    is_exact,
    magnitude,
)
from mrcore._native.values.py_values cimport time_to_cell, to_cell, to_object

from datetime import datetime

from mrcore._native.columns.model import Built


cdef extern from "Python.h" nogil:
    int PyFloat_Pack2(double real, char* p, int little_endian)

cdef struct DictionaryEntry:
    uint32_t start  # This is the offset of the packed value, or 0 if the slot is empty.
    uint32_t index

cdef double HALF_OVERFLOW = 65520


cdef inline int append_bit(Buffer bits, size_t index, bint bit) except -1 nogil:
    if not index & 7:
        room(bits, 1)[0] = 0
        bits.size += 1
    bits.data[index >> 3] |= bit << (index & 7)
    return 0


@cython.final
cdef class ColumnWriter:
    def __init__(self, Storage storage not None, bint nullable=True, categories=()):
        self.storage, self.nullable, self.categories = storage, nullable, categories
        self.begin()

    cdef int begin(self) except -1:
        self.length = self.nulls = 0
        self.validity, self.data, self.heap, self.objects = Buffer(), Buffer(), Buffer(), []
        if self.storage.encoding == OFFSETS:
            self.data.extend(bytes(self.storage.width))
        if self.storage.values is not None:
            self.dictionary = Dictionary(self.storage, self.categories)
        return 0

    def take(self):
        """Returns the column built so far, and starts a new one."""
        buffers = [self.validity if self.nulls else None, self.data]
        if self.storage.encoding == NULLS:
            buffers = []
        elif self.storage.encoding == OFFSETS:
            buffers.append(self.heap)
        elif self.storage.encoding == VIEWS:
            buffers += [self.heap, Buffer()]
            buffers[3].extend(len(self.heap).to_bytes(8, "little"))
        dictionary = None if self.dictionary is None else self.dictionary.values.take()
        built = Built(self.length, self.nulls, buffers, (), dictionary, self.objects)
        self.begin()
        return built

    cdef size_t size(self) noexcept nogil:
        cdef size_t size = self.validity.size + self.data.size + self.heap.size
        if self.dictionary is not None:
            size += self.dictionary.values.size() + self.dictionary.packed.size + self.dictionary.slots.size
        return size

    cdef bint add(self, const Cell* cell) except -1 nogil:
        cdef bint is_valid = cell.kind != NOTHING
        cdef uint8_t* slot = room(self.data, self.storage.width)
        append_bit(self.validity, self.length, is_valid)
        if self.storage.encoding == BITS:
            append_bit(self.data, self.length, is_valid and cell.number != 0)
        self.data.size += self.storage.width
        self.length += 1
        self.nulls += not is_valid
        if self.storage.encoding == OBJECTS:
            self.append_object(cell)
        elif likely(is_valid):
            return self.store(cell, slot)
        elif self.storage.encoding == OFFSETS:
            store64(slot, self.heap.size)
        else:
            memset(slot, 0, self.storage.width)
        return is_valid or self.nullable

    cdef int append_object(self, const Cell* cell) except -1 with gil:
        self.objects.append(to_object(cell))
        return 0

    cdef inline bint store(self, const Cell* cell, uint8_t* slot) except -1 nogil:
        cdef int encoding = self.storage.encoding
        cdef int128_t number
        cdef uint32_t per_unit
        if encoding == REAL:
            return store_real(cell, slot, self.storage.width)
        if encoding != SIGNED and encoding != UNSIGNED:
            return cell.kind == self.storage.kind and (encoding == BITS or self.store_bytes(cell, slot))
        if self.dictionary is not None:
            number = self.dictionary.index_of(cell)
            return number >= 0 and self.store_integer(number, slot)
        if self.storage.kind >= DATE:
            per_unit = <uint32_t>NANOSECONDS // <uint32_t>self.storage.per_tick
            if cell.kind != self.storage.kind or <uint32_t>cell.scale % per_unit:
                return False
            number = <int128_t>(cell.ticks - cell.zone) * self.storage.per_tick + <uint32_t>cell.scale // per_unit
        elif not is_exact(cell) or not rescale(cell, self.storage.scale, &number):
            return False
        if self.storage.kind == DECIMAL and magnitude(number) >= <uint128_t>POWERS_OF_TEN[self.storage.precision]:
            return False
        return self.store_integer(number, slot)

    cdef inline bint store_integer(self, int128_t number, uint8_t* slot) noexcept nogil:
        """Stores an integer and returns True if it fits. The buffer's slack takes what is written past the slot."""
        cdef int128_t sign = number >> 127
        cdef size_t width = self.storage.width
        memcpy(slot, &number, 16)
        if width > 8:
            memcpy(slot + 16, &sign, 16)
            return True
        return not number >> 8 * width if self.storage.encoding == UNSIGNED else number >> 8 * width - 1 == sign

    cdef inline bint store_bytes(self, const Cell* cell, uint8_t* slot) except -1 nogil:
        cdef int encoding = self.storage.encoding
        cdef size_t width = self.storage.width
        if encoding == WIDE:
            return store_wide(cell, slot, width)
        if cell.kind == TEXT and not is_valid_text(cell):
            return False  # The text holds a lone surrogate.
        if encoding == OFFSETS:
            append(self.heap, cell.data, cell.size)
            store64(slot, self.heap.size)
        elif encoding == VIEWS:
            memset(slot, 0, 16)
            store32(slot, cell.size)
            memcpy(slot + 4, cell.data, cell.size if cell.size <= INLINE_BYTES else 4)
            if cell.size > INLINE_BYTES:
                store32(slot + 12, self.heap.size)
                append(self.heap, cell.data, cell.size)
        elif cell.size > width or encoding == FIXED and cell.size < width:
            return False
        else:
            copy(slot, cell.data, cell.size)
            memset(slot + cell.size, 0, width - cell.size)
        return True


cdef inline bint rescale(const Cell* cell, int scale, int128_t* number) noexcept nogil:
    if likely(cell.scale == scale):
        number[0] = cell.number
        return True
    if cell.scale < scale:
        return not multiply_overflows(cell.number, POWERS_OF_TEN[scale - cell.scale], number)
    number[0] = cell.number // POWERS_OF_TEN[cell.scale - scale]
    return not cell.number % POWERS_OF_TEN[cell.scale - scale]


cdef inline bint store_real(const Cell* cell, uint8_t* slot, size_t width) noexcept nogil:
    cdef double real = cell.real
    cdef float narrow
    if cell.kind != FLOAT:
        if not BOOL <= cell.kind < DECIMAL or <int128_t><double>cell.number != cell.number:
            return False
        real = <double>cell.number
    if width == 8:
        memcpy(slot, &real, 8)
        return True
    if width == 4:
        narrow = <float>real
        memcpy(slot, &narrow, 4)
        return isinf(real) or not isinf(narrow)
    # Only an overflow would make this need the GIL.
    return (isinf(real) or not fabs(real) >= HALF_OVERFLOW) and PyFloat_Pack2(real, <char*>slot, True) == 0


cdef bint store_wide(const Cell* cell, uint8_t* slot, size_t width) noexcept nogil:
    cdef const uint8_t* p = cell.data
    cdef uint8_t* end = slot + width
    cdef uint32_t point
    cdef int more
    while p < cell.data + cell.size and slot < end:
        more = (p[0] >= 0xC0) + (p[0] >= 0xE0) + (p[0] >= 0xF0)
        point = p[0] & 0x7F >> more
        for _ in range(more):
            p += 1
            point = point << 6 | p[0] & 0x3F
        store32(slot, point)
        p, slot = p + 1, slot + 4
    memset(slot, 0, end - slot)
    return p >= cell.data + cell.size


cdef int unwrap_time(Cell* cell) except -1 with gil:
    if cell.kind == OBJECT and isinstance(value := to_object(cell), datetime):
        time_to_cell(value, cell)
    return 0


@cython.final
cdef class Dictionary:
    def __init__(self, Storage indices not None, categories):
        cdef Cell cell
        cdef Arena arena = Arena()
        self.values, self.packed, self.slots = ColumnWriter(indices.values), Buffer(), Buffer()
        self.limit = <size_t>1 << min(8 * indices.width - (indices.encoding == SIGNED), <size_t>31)
        self.grow()
        for category in categories:
            to_cell(category, &cell, arena)
            self.index_of(&cell)

    cdef Py_ssize_t index_of(self, const Cell* cell) except -1 nogil:
        cdef size_t start = self.packed.size + 4
        room(self.packed, 4)
        self.packed.size = start
        pack_cell(self.packed, cell)
        cdef size_t size = self.packed.size - start
        store32(self.packed.data + start - 4, size)
        cdef DictionaryEntry* entry = find(self, start)
        if entry.start or self.values.length == self.limit:
            self.packed.size = start - 4
            return <Py_ssize_t>entry.index if entry.start else <Py_ssize_t>NO_ROOM
        if not self.values.add(cell):
            return MISFIT
        entry[0] = DictionaryEntry(start, self.values.length - 1)
        if 2 * self.values.length > self.mask:
            self.grow()
        return self.values.length - 1

    cdef int grow(self) except -1 nogil:
        cdef size_t start = 4, index
        self.mask = 2 * self.mask + 1 if self.mask else 63
        self.slots.size = 0
        cdef size_t slots_size = (self.mask + 1) * sizeof(DictionaryEntry)
        memset(room(self.slots, slots_size), 0, slots_size)
        self.slots.size = (self.mask + 1) * sizeof(DictionaryEntry)
        for index in range(self.values.length):
            find(self, start)[0] = DictionaryEntry(start, index)
            start += 4 + load32(self.packed.data + start - 4)
        return 0


cdef inline DictionaryEntry* find(Dictionary dictionary, size_t start) noexcept nogil:
    """Returns the slot of the value packed at `start`, or the empty one where it belongs."""
    cdef const uint8_t* packed = dictionary.packed.data
    cdef DictionaryEntry* slots = <DictionaryEntry*>dictionary.slots.data
    cdef size_t size = load32(packed + start - 4)
    cdef uint64_t place = hash_bytes(packed + start, size) & dictionary.mask
    while slots[place].start and not same_bytes(packed + slots[place].start - 4, packed + start - 4, size + 4):
        place = (place + 1) & dictionary.mask
    return slots + place
