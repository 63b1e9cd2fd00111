# Writing cells into one column's buffers. A writer owns them until `take` hands them over. It serves one thread. The
# cdef methods take the GIL only for Python objects.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from mrcore._native.base.bits cimport copy, int128_t, store64
from mrcore._native.base.memory cimport Arena, Buffer, room
from mrcore._native.base.byte_set cimport ByteSet
from mrcore._native.columns.column_storage cimport Storage, is_valid_text
from mrcore._native.columns.nested_types cimport NestedType
from mrcore._native.columns.value_unpacking cimport Unpacker
from mrcore._native.values.cells cimport FLOAT, TEXT, Cell


@cython.final
cdef class Dictionary:
    # It starts each batch with its categories, unless they are too many for the indices.
    cdef ColumnWriter values
    cdef ByteSet known  # These are the values again, as packed cells.
    cdef Buffer packed
    cdef object categories
    cdef object frozen_categories
    cdef size_t limit  # The indices can tell this many values apart.

    # Returns the value's index, after adding the value if it is new. Returns NO_ROOM or MISFIT if it cannot be added.
    cdef Py_ssize_t index_of(self, const Cell* cell) except -1 nogil


@cython.final
cdef class ColumnWriter:
    cdef Storage storage
    cdef bint nullable
    cdef int usual_kind  # If its storage is one of the commonest, `add_usual` takes this Kind. Otherwise it is -1.
    cdef size_t length, nulls
    cdef Buffer validity, data, heap
    cdef list objects
    cdef Dictionary dictionary
    cdef Unpacker unpacker  # It reads the cells that start with `prefix`, which are packed values of the column's type.
    cdef Buffer prefix
    cdef NestedType json  # If it is set, it packs JSON text for the unpacker, with these two as scratch.
    cdef Buffer packed
    cdef Arena arena
    cdef object convert  # If it is set, it makes a Python object into what the column stores, or gives it back.

    # Appends a value. Returns False if it does not fit, which leaves the column unusable. Nothing borrowed is kept.
    cdef bint add(self, const Cell* cell) except -1 nogil
    cdef bint add_nulls(self, size_t count) except -1 nogil
    cdef size_t size(self) noexcept nogil

    cdef bint store(self, const Cell* cell, uint8_t* slot) except -1 nogil
    cdef bint store_integer(self, int128_t number, uint8_t* slot) noexcept nogil
    cdef bint store_bytes(self, const Cell* cell, uint8_t* slot) except -1 nogil
    cdef int append_object(self, const Cell* cell) except -1 with gil
    cdef bint add_packed(self, const Cell* cell) except -1 nogil
    cdef bint add_json(self, const uint8_t* text) except -1 nogil


cdef enum:
    NO_ROOM = -2
    MISFIT = -3


cdef inline int append_bit(Buffer bits, size_t index, bint bit) except -1 nogil:
    if not index & 7:
        room(bits, 1)[0] = 0
        bits.size += 1
    bits.data[index >> 3] |= bit << (index & 7)
    return 0


cdef inline Py_ssize_t add_usual(ColumnWriter writer, const Cell* cells, size_t stride, size_t count) except -1 nogil:
    """Appends the leading ints, floats or texts that need no conversion, and returns their count."""
    cdef size_t width = writer.storage.width, size = 0, done = 0
    cdef int kind = writer.usual_kind
    cdef uint8_t* slots = room(writer.data, count * width)
    cdef const Cell* cell = cells
    cdef uint8_t* heap
    if kind == TEXT:
        while done < count and cell.kind == TEXT and is_valid_text(cell):
            size, done, cell = size + cell.size, done + 1, cell + stride
        heap, size, count, done, cell = room(writer.heap, size) - writer.heap.size, writer.heap.size, done, 0, cells
        while done < count:
            copy(heap + size, cell.data, cell.size)
            size += cell.size
            store64(slots + done * width, size)
            done, cell = done + 1, cell + stride
        writer.heap.size = size
    while done < count and cell.kind == kind and (kind == FLOAT or fits(cell, width)):
        store64(slots + done * width, cell.ticks)
        done, cell = done + 1, cell + stride
    append_ones(writer.validity, writer.length, done)
    writer.data.size += done * width
    writer.length += done
    return done


cdef inline bint fits(const Cell* number, size_t width) noexcept nogil:
    return number.number == (number.ticks if width == 8 else <int32_t>number.ticks)


cdef inline int append_ones(Buffer bits, size_t index, size_t count) except -1 nogil:
    """The bits after the last one stay clear."""
    cdef size_t stop = index + count, size = (stop + 7) // 8
    if not count:
        return 0
    memset(room(bits, size - bits.size), 0xFF, size - bits.size)
    bits.data[index >> 3] |= 0xFF << (index & 7)
    bits.data[size - 1] &= 0xFF >> (-stop & 7)
    bits.size = size
    return 0
