"""Packing a column's values, with one tight loop for each form."""

cimport cython
from libc.stdint cimport int64_t, uintptr_t
from libc.string cimport memcpy

from mrcore._native.base.bits cimport (
    copy,
    hash_bytes,
    leading_zeros,
    likely,
    load32,
    load64,
    prefetch_far,
    put_varint,
    put_varint_before,
    store64,
    unlikely,
)
from mrcore._native.base.memory cimport append_foreign, room
from mrcore._native.base.byte_set cimport ByteSet
from mrcore._native.columns.column_storage cimport INLINE_BYTES, VIEW_SIZE, bit_at, signed_at, unsigned_at

from mrcore.errors import InputError

cdef enum:
    LONGEST_SIZE = 10  # A varint takes at most this many bytes.
    CACHE_LINE = 64
    UNMEASURED_ENTRY = 32  # If no entry of a dictionary is longer than this, each row gets room for the longest.
    SAMPLES = 64  # This many values tell the size of a column well enough to share it out.


def packer_for(shape, array):
    """`array` is trusted to be laid out as its shape says."""
    return PACKERS[shape.form](shape, array)


cdef class Packer:
    def __init__(self, shape, array):
        cdef uintptr_t address
        cdef void* pointer
        self.array, self.length, self.offset, self.width = array, array.length, array.offset, shape.width
        self.addresses, self.child_pointers = Buffer(), Buffer()
        for address in [*array.buffers, 0]:
            append_foreign(self.addresses, &address, sizeof(address))
        self.buffers = <const uint8_t**>self.addresses.data
        self.validity, self.base_size = self.buffers[0], 1
        parts = [array.dictionary] if array.dictionary else array.children[shape.form == RUN_ENDS:]
        self.children = list(map(packer_for, shape.children, parts))
        self.child_count = len(self.children)
        for child in self.children:
            pointer = <void*>child
            append_foreign(self.child_pointers, &pointer, sizeof(pointer))

    @property
    def size(self):
        """Returns about how many bytes its values take."""
        cdef size_t samples = min(self.length, <size_t>SAMPLES), size = 0, i
        if not self.varies or not samples:
            return self.length * self.base_size
        for i in range(samples):
            self.measure(i * self.length // samples, 1, &size, 0)
        return self.length * self.base_size + self.length * <object>size // samples

    def values(self):
        """Yields each value, packed."""
        cdef Buffer packed = Buffer()
        cdef size_t index
        for index in range(self.length):
            pack_one(self, index, packed)
            yield packed.data[:packed.size]

    def repeats_among(self, size_t samples):
        """Looks at so many values, which are evenly spread, and counts those that equal one before."""
        cdef Buffer packed = Buffer()
        cdef ByteSet hashes = ByteSet()
        cdef size_t i
        with nogil:
            for i in range(samples):
                pack_one(self, i * self.length // samples, packed)
                store64(packed.data, hash_bytes(packed.data, packed.size))
                if hashes.find(packed.data, 8) == hashes.count:
                    hashes.add(packed.data, 8)
        return samples - hashes.count

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        return 0

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef size_t i
        for i in range(count):
            put_byte(ends + i * step, 0)
        return 0


cdef int pack_one(Packer packer, size_t index, Buffer packed) except -1 nogil:
    cdef size_t size = packer.base_size
    packer.measure(index, 1, &size, 0)
    packed.size = 0
    cdef uint8_t* end = room(packed, size)
    packer.pack(index, 1, &end, 0)
    packed.size = end - packed.data
    return 0


cdef inline void put_byte(uint8_t** end, uint8_t byte) noexcept nogil:
    cdef uint8_t* p = end[0]
    p[0] = byte
    end[0] = p + 1


cdef inline bint is_valid(const uint8_t* validity, size_t index) noexcept nogil:
    return not validity or bit_at(validity, index)


cdef inline void* child_of(Packer packer, size_t number) noexcept nogil:
    return (<void**>packer.child_pointers.data)[number]


cdef inline int measure_whole(Packer packer, size_t start, size_t count, size_t* size) except -1 nogil:
    size[0] += count * packer.base_size
    return packer.measure(start, count, size, 0) if packer.varies else 0


@cython.final
cdef class BooleanPacker(Packer):
    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef const uint8_t* validity = self.validity
        cdef const uint8_t* bits = self.buffers[1]
        cdef size_t i, first = self.offset + start
        for i in range(count):
            put_byte(ends + i * step, is_valid(validity, first + i) << bit_at(bits, first + i))
        return 0


@cython.final
cdef class SizedPacker(Packer):
    """Most numbers are far smaller than their type allows, so leaving out their high bytes about halves a table."""

    def __init__(self, shape, array):
        super().__init__(shape, array)
        self.base_size = 1 + self.width

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef size_t first = self.offset + start, width = self.width, line
        cdef const uint8_t* data = self.buffers[1] + first * width
        # The processor follows only a few streams of reads by itself, and a table may have a thousand columns.
        for line in range(count * width * step // CACHE_LINE):
            prefetch_far(data + count * width + line * CACHE_LINE)
        # With the width as a constant, the compiler makes a loop for each.
        if width == 8:
            pack_sized(data, self.validity, first, count, ends, step, 8)
        elif width == 4:
            pack_sized(data, self.validity, first, count, ends, step, 4)
        elif width == 16:
            pack_sized(data, self.validity, first, count, ends, step, 16)
        else:
            pack_sized(data, self.validity, first, count, ends, step, width)
        return 0


cdef inline void pack_sized(
    const uint8_t* data, const uint8_t* validity, size_t first, size_t count, uint8_t** ends, size_t step, size_t width
) noexcept nogil:
    cdef bint is_number = width != 0 and width <= 16 and not width & width - 1
    cdef int64_t number = 0
    cdef uint8_t* p
    cdef size_t i, size
    for i in range(count):
        p = ends[i * step]
        if is_number:
            number = signed_at(data + i * width, 0, min(width, <size_t>8))
        if likely(is_number and (width <= 8 or <int64_t>load64(data + i * width + 8) == number >> 63)):
            size = (72 - leading_zeros(number ^ number >> 63 | 1)) // 8 * is_valid(validity, first + i)
            p[0] = size
            store64(p + 1, number)
        else:
            size = width * is_valid(validity, first + i)
            p[0] = <int>RAW * is_valid(validity, first + i)
            memcpy(p + 1, data + i * width, size)
        ends[i * step] = p + 1 + size


cdef inline uint8_t* put_string(uint8_t* p, const uint8_t* text, size_t size, const uint8_t* end) noexcept nogil:
    """`end` is that of the text's buffer, which has no padding."""
    p = put_varint(p, size + 1)
    if likely(end - text >= OVERRUN):
        copy(p, text, size)
    elif size:
        memcpy(p, text, size)
    return p + size


@cython.final
cdef class StringPacker(Packer):
    def __init__(self, shape, array):
        super().__init__(shape, array)
        self.base_size, self.varies = 5, True

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        cdef const uint8_t* offsets = self.buffers[1]
        cdef size_t i, first = self.offset + start, width = self.width
        for i in range(count):
            sizes[i * step] += unsigned_at(offsets, first + i + 1, width) - unsigned_at(offsets, first + i, width)
        return 0

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        if not count:
            return 0
        cdef const uint8_t* validity = self.validity
        cdef const uint8_t* offsets = self.buffers[1]
        cdef const uint8_t* heap = self.buffers[2]
        cdef size_t first = self.offset + start, width = self.width, at = unsigned_at(offsets, first, width), i, stop
        cdef const uint8_t* end = heap + unsigned_at(offsets, self.offset + self.length, width)
        for i in range(count):
            stop = unsigned_at(offsets, first + i + 1, width)
            if is_valid(validity, first + i):
                ends[i * step] = put_string(ends[i * step], heap + at, stop - at, end)
            else:
                put_byte(ends + i * step, 0)
            at = stop
        return 0


@cython.final
cdef class StringViewPacker(Packer):
    cdef const uint8_t* heap_sizes

    def __init__(self, shape, array):
        super().__init__(shape, array)
        self.base_size, self.varies, self.heap_sizes = 5, True, self.buffers[len(array.buffers) - 1]

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        cdef size_t i, first = self.offset + start
        for i in range(count):
            sizes[i * step] += load32(self.buffers[1] + (first + i) * VIEW_SIZE) * is_valid(self.validity, first + i)
        return 0

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef const uint8_t* views_end = self.buffers[1] + (self.offset + self.length) * VIEW_SIZE
        cdef const uint8_t* view
        cdef const uint8_t* heap
        cdef size_t i, first = self.offset + start
        for i in range(count):
            view = self.buffers[1] + (first + i) * VIEW_SIZE
            if not is_valid(self.validity, first + i):
                put_byte(ends + i * step, 0)
            elif load32(view) <= INLINE_BYTES:
                ends[i * step] = put_string(ends[i * step], view + 4, load32(view), views_end)
            else:
                heap = self.buffers[2 + load32(view + 8)]
                ends[i * step] = put_string(
                    ends[i * step],
                    heap + load32(view + 12),
                    load32(view),
                    heap + unsigned_at(self.heap_sizes, load32(view + 8), 8),
                )
        return 0


@cython.final
cdef class ListPacker(Packer):
    cdef bint is_view

    def __init__(self, shape, array):
        super().__init__(shape, array)
        self.base_size, self.varies, self.is_view = LONGEST_SIZE, True, shape.form == LIST_VIEW

    cdef inline size_t find_items(self, size_t index, size_t* start) noexcept nogil:
        """Returns how many a list has."""
        start[0] = unsigned_at(self.buffers[1], index, self.width)
        if self.is_view:
            return unsigned_at(self.buffers[2], index, self.width)
        return unsigned_at(self.buffers[1], index + 1, self.width) - start[0]

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        cdef size_t i, first_item, items
        for i in range(count):
            if is_valid(self.validity, self.offset + start + i):
                items = self.find_items(self.offset + start + i, &first_item)
                measure_whole(<Packer>child_of(self, 0), first_item, items, sizes + i * step)
        return 0

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef size_t i, first_item, items
        for i in range(count):
            if is_valid(self.validity, self.offset + start + i):
                items = self.find_items(self.offset + start + i, &first_item)
                ends[i * step] = put_varint(ends[i * step], items + 1)
                (<Packer>child_of(self, 0)).pack(first_item, items, ends + i * step, 0)
            else:
                put_byte(ends + i * step, 0)
        return 0


@cython.final
cdef class FixedListPacker(Packer):
    def __init__(self, shape, array):
        super().__init__(shape, array)
        cdef Packer items = self.children[0]
        self.base_size, self.varies = 1 + self.width * items.base_size, items.varies

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        cdef size_t i, first = self.offset + start
        for i in range(count):
            (<Packer>child_of(self, 0)).measure((first + i) * self.width, self.width, sizes + i * step, 0)
        return 0

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef size_t i, first = self.offset + start
        for i in range(count):
            put_byte(ends + i * step, is_valid(self.validity, first + i))
            (<Packer>child_of(self, 0)).pack((first + i) * self.width, self.width, ends + i * step, 0)
        return 0


@cython.final
cdef class StructurePacker(Packer):
    cdef bint is_row

    def __init__(self, shape, array):
        cdef Packer field
        super().__init__(shape, array)
        self.is_row = shape.form == ROW
        for field in self.children:
            self.base_size += field.base_size
            self.varies |= field.varies

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        cdef size_t field
        for field in range(self.child_count):
            (<Packer>child_of(self, field)).measure(self.offset + start, count, sizes, step)
        return 0

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        """Rows can be packed a field at a time, but a list's items must follow one another whole."""
        cdef size_t i, field, first = self.offset + start
        if not step and count != 1:
            for i in range(count):
                self.pack(start + i, 1, ends, 0)
            return 0
        for i in range(0 if self.is_row else count):
            put_byte(ends + i, is_valid(self.validity, first + i))
        for field in range(self.child_count):
            (<Packer>child_of(self, field)).pack(first, count, ends, step)
        return 0


cdef class IndirectPacker(Packer):
    """Packs a type each of whose values is one value of some child."""

    cdef void* find(self, size_t index, size_t* place) except NULL nogil:
        """Returns the child, and sets the value's place in it."""
        return child_of(self, 0)

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        cdef size_t i, place = 0
        cdef void* child
        for i in range(count):
            if is_valid(self.validity, self.offset + start + i):
                child = self.find(self.offset + start + i, &place)
                measure_whole(<Packer>child, place, 1, sizes + i * step)
        return 0


@cython.final
cdef class UnionPacker(IndirectPacker):
    cdef bint is_dense
    cdef uint8_t[256] child_numbers

    def __init__(self, shape, array):
        super().__init__(shape, array)
        self.validity, self.varies, self.is_dense = NULL, True, shape.form == DENSE_UNION
        for number, code in enumerate(shape.codes):
            self.child_numbers[code] = number

    cdef void* find(self, size_t index, size_t* place) except NULL nogil:
        place[0] = unsigned_at(self.buffers[1], index, 4) if self.is_dense else index
        return child_of(self, self.child_numbers[self.buffers[0][index]])

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef size_t i, place
        cdef void* child
        for i in range(count):
            put_byte(ends + i * step, self.buffers[0][self.offset + start + i])
            child = self.find(self.offset + start + i, &place)
            (<Packer>child).pack(place, 1, ends + i * step, 0)
        return 0


@cython.final
cdef class RunEndsPacker(IndirectPacker):
    cdef const uint8_t* run_ends
    cdef size_t runs

    def __init__(self, shape, array):
        super().__init__(shape, array)
        ends = array.children[0]
        self.validity, self.varies, self.runs = NULL, True, ends.length
        self.run_ends = <const uint8_t*><uintptr_t>(ends.buffers[1] + ends.offset * shape.width)

    cdef void* find(self, size_t index, size_t* place) except NULL nogil:
        cdef size_t low = 0, high = self.runs - 1, middle
        while low < high:
            middle = (low + high) // 2
            if unsigned_at(self.run_ends, middle, self.width) <= index:
                low = middle + 1
            else:
                high = middle
        place[0] = low
        return child_of(self, 0)

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef size_t i, place
        for i in range(count):
            self.find(self.offset + start + i, &place)
            (<Packer>child_of(self, 0)).pack(place, 1, ends + i * step, 0)
        return 0


@cython.final
cdef class DictionaryPacker(IndirectPacker):
    """Packs values and not indices, since each batch of the input may have another dictionary."""

    def __init__(self, shape, array):
        super().__init__(shape, array)
        self.base_size, self.varies = 5, True

    cdef void* find(self, size_t index, size_t* place) except NULL nogil:
        place[0] = unsigned_at(self.buffers[1], index, self.width)
        if place[0] >= (<Packer>child_of(self, 0)).length:
            refuse_index(place[0])
        return child_of(self, 0)

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef size_t i, place
        cdef uint8_t* head
        for i in range(count):
            head = ends[i * step]
            put_byte(ends + i * step, 0)
            if is_valid(self.validity, self.offset + start + i):
                self.find(self.offset + start + i, &place)
                (<Packer>child_of(self, 0)).pack(place, 1, ends + i * step, 0)
                ends[i * step] = put_varint_before(head, ends[i * step] - head, ends[i * step] - head - 1)
        return 0


@cython.final
cdef class IndexedPacker(Packer):
    """Packs each of a dictionary's values once, and then copies those."""

    cdef Buffer entries, bounds  # The entry after the last is a null.
    cdef size_t count

    def __init__(self, shape, array):
        super().__init__(shape, array)
        cdef Packer values = self.children[0]
        cdef size_t size = 1, i
        self.count = values.length
        measure_whole(values, 0, self.count, &size)
        self.entries, self.bounds = Buffer(size), Buffer((self.count + 2) * sizeof(size_t))
        cdef size_t* bounds = <size_t*>self.bounds.data
        cdef uint8_t* end = self.entries.data
        bounds[0] = 0
        for i in range(self.count):
            values.pack(i, 1, &end, 0)
            bounds[i + 1] = end - self.entries.data
            self.base_size = max(self.base_size, bounds[i + 1] - bounds[i])
        end[0], bounds[self.count + 1] = 0, bounds[self.count] + 1
        if self.base_size > UNMEASURED_ENTRY:
            self.base_size, self.varies = 0, True

    cdef int measure(self, size_t start, size_t count, size_t* sizes, size_t step) except -1 nogil:
        cdef const size_t* bounds = <size_t*>self.bounds.data
        cdef size_t i, entry
        for i in range(count if self.varies else 0):
            entry = entry_at(self.buffers[1], self.validity, self.offset + start + i, self.count)
            sizes[i * step] += bounds[entry + 1] - bounds[entry]
        return 0

    cdef int pack(self, size_t start, size_t count, uint8_t** ends, size_t step) except -1 nogil:
        cdef const size_t* bounds = <size_t*>self.bounds.data
        cdef const uint8_t* entries = self.entries.data
        cdef const uint8_t* indices = self.buffers[1]
        cdef const uint8_t* validity = self.validity
        cdef size_t first = self.offset + start, null = self.count, i, entry, size
        cdef uint8_t* p
        for i in range(count):
            entry = entry_at(indices, validity, first + i, null)
            p, size = ends[i * step], bounds[entry + 1] - bounds[entry]
            copy(p, entries + bounds[entry], size)
            ends[i * step] = p + size
        return 0


cdef inline Py_ssize_t entry_at(
    const uint8_t* indices, const uint8_t* validity, size_t row, size_t entries
) except -1 nogil:
    """Returns the row's index, or the number of `entries` for a null."""
    cdef size_t index = load32(indices + 4 * row)
    if not is_valid(validity, row):
        return entries
    return refuse_index(index) if unlikely(index >= entries) else index


cdef int refuse_index(size_t index) except -1 with gil:
    raise InputError(f"the index {index} is outside its dictionary")


PACKERS = {
    NOTHING_AT_ALL: Packer,
    BOOLEAN: BooleanPacker,
    SIZED: SizedPacker,
    STRING: StringPacker,
    STRING_VIEW: StringViewPacker,
    LIST: ListPacker,
    LIST_VIEW: ListPacker,
    FIXED_LIST: FixedListPacker,
    STRUCTURE: StructurePacker,
    ROW: StructurePacker,
    SPARSE_UNION: UnionPacker,
    DENSE_UNION: UnionPacker,
    RUN_ENDS: RunEndsPacker,
    DICTIONARY: DictionaryPacker,
    INDEXED: IndexedPacker,
}
