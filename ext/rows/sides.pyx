"""Finding the keys that several inputs share."""

cimport cython

from mrcore._native.base.bits cimport compare_bytes
from mrcore._native.base.memory cimport append_foreign
from mrcore._native.rows.row_layout cimport Layout
from mrcore._native.sort.merge cimport Merge


@cython.final
cdef class Side:
    def __init__(self, Merge merge not None, Layout layout not None):
        self.grouping = Grouping(merge, layout.prefix_size, layout.grouping_fields)
        self.decoder = RowDecoder(layout)
        self.width, self.is_present, self.grouping.largest = layout.values - layout.group_fields, True, []

    @property
    def largest(self):
        return self.grouping.largest


@cython.final
cdef class Sides:
    def __init__(self, sides):
        cdef void* pointer
        self.sides, self.count, self.pointers = list(sides), len(sides), Buffer()
        for side in self.sides:
            pointer = <void*><Side?>side
            append_foreign(self.pointers, &pointer, sizeof(pointer))

    cdef int next_key(self) except -1 nogil:
        cdef void** sides = <void**>self.pointers.data
        cdef size_t i, earlier, least = 0, present = 0
        cdef int order
        for i in range(self.count):
            if not move_on(<Side>sides[i], self.is_matched):
                continue
            order = compare_keys(<Side>sides[i], <Side>sides[least]) if present else -1
            if order < 0:
                for earlier in range(least, i):
                    set_present(<Side>sides[earlier], False)
                least, present = i, 0
            set_present(<Side>sides[i], order <= 0)
            present += order <= 0
        self.is_matched = present > 1
        return present != 0


cdef inline bint move_on(Side side, bint was_matched) except -1 nogil:
    """Returns False if the side has no more keys."""
    if side.is_present:
        side.has_ended, side.is_present = not side.grouping.next_group(), False
        if not was_matched:
            side.unmatched += side.grouping.last_size
    return not side.has_ended


cdef inline void set_present(Side side, bint is_present) noexcept nogil:
    side.is_present = is_present


cdef inline int compare_keys(Side a, Side b) noexcept nogil:
    return compare_bytes(a.grouping.key.data, a.grouping.key.size, b.grouping.key.data, b.grouping.key.size)
