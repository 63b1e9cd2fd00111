"""The loops that sum a batch's column, or find its least or greatest values. Each is chosen once for the batch."""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from mrcore._native.base.bits cimport add_wraps, int128_t, multiply_wraps, unlikely
from mrcore._native.rows.vectors cimport INDICES, integer_at, real_at
from mrcore._native.values.cells cimport (
    DATE,
    DECIMAL,
    FLOAT,
    INTEGER,
    NOTHING,
    POWERS_OF_TEN,
    Kind,
    set_exact,
    set_float,
    set_time,
)
from mrcore._native.values.exact_sums cimport two_sum

cdef enum:
    CARRY = 1 << 8
    MOST_PLACES = 18  # With no more than these, the unit of any value fits 64 bits.


cdef class Accumulator:
    def __cinit__(self, *arguments):
        self.kinds = 1 << INTEGER | 1 << DECIMAL | 1 << FLOAT

    cdef bint prepare(self, const Grouped* values) noexcept nogil:
        """Takes the kind of the first value, and for a decimal the most places that any has."""
        cdef int kind = NOTHING, scale = 0
        cdef const Cell* value
        cdef size_t i
        if self.kind != NOTHING:
            return True
        if values.vector.form and values.vector.form != INDICES:
            kind, scale = values.vector.kind, values.vector.scale
        for i in range(0 if values.vector.form else values.count):
            value = values.cells + values.rows[i]
            kind = kind or value.kind
            if kind == value.kind == DECIMAL and value.scale <= MOST_PLACES:
                scale = max(scale, value.scale)
            elif kind != DECIMAL and kind != NOTHING:
                break
        if self.kinds >> kind & 1:
            self.kind, self.scale = kind, scale
        return self.kind != NOTHING

    cdef size_t take(self, const Grouped* values, size_t start) noexcept nogil:
        return start

    cdef void read(self, const Slot* slot, Cell* partial) noexcept nogil:
        partial.kind = NOTHING


cdef inline Slot* slot_of(const Grouped* values, size_t i) noexcept nogil:
    return <Slot*>(values.slots + values.groups[i] * values.stride)


cdef inline bint has_own_type(Accumulator accumulator, const Vector* vector) noexcept nogil:
    return vector.form != INDICES and vector.kind == accumulator.kind and vector.scale == accumulator.scale


cdef inline bint is_plain_float(const Cell* value) noexcept nogil:
    """A float that has a residue or a spelling has that where a time has its zone."""
    return value.kind == FLOAT and not value.zone


@cython.final
cdef class SumAccumulator(Accumulator):
    """An exact sum has its low 64 bits in the first word. The second has its carries, above a byte of 1 + its places.

    A sum of floats has the rounded sum, and then its residue negated. No residue is -0.0, so that is never all zeros.
    """

    cdef size_t take(self, const Grouped* values, size_t start) noexcept nogil:
        if values.vector.form and not has_own_type(self, values.vector):
            return start
        # With the form as a constant, the compiler makes a loop for each.
        if self.kind == FLOAT:
            if values.vector.form:
                return self.add_reals(values[0], start, True)
            return self.add_reals(values[0], start, False)
        if values.vector.form:
            return self.add_integers(values[0], start, True)
        return self.add_integers(values[0], start, False)

    cdef inline size_t add_integers(self, Grouped values, size_t start, bint is_vector) noexcept nogil:
        cdef const uint8_t* data = values.vector.data
        cdef int kind = self.kind, scale = self.scale
        cdef const Cell* value
        cdef Slot* slot
        cdef int64_t term, total
        cdef size_t i
        for i in range(start, values.count):
            slot = slot_of(&values, i)
            if is_vector:
                term, mark_of(slot)[0] = integer_at(data, values.rows[i]), scale + 1
            else:
                value = values.cells + values.rows[i]
                if unlikely(value.kind != kind):
                    if value.kind == NOTHING:
                        continue
                    return i
                if unlikely(value.number != value.ticks or <unsigned>(scale - value.scale) > MOST_PLACES):
                    return i
                if unlikely(multiply_wraps(value.ticks, <int64_t>POWERS_OF_TEN[scale - value.scale], &term)):
                    return i
                mark_of(slot)[0] = max(mark_of(slot)[0], <uint8_t>(value.scale + 1))
            if unlikely(add_wraps(slot.words[0], term, &total)):
                slot.words[1] += -CARRY if term < 0 else CARRY
            slot.words[0] = total
        return values.count

    cdef inline size_t add_reals(self, Grouped values, size_t start, bint is_vector) noexcept nogil:
        cdef const uint8_t* data = values.vector.data
        cdef const Cell* value
        cdef Slot* slot
        cdef double term, real, residue, lost
        cdef size_t i
        for i in range(start, values.count):
            if is_vector:
                term = real_at(data, values.rows[i])
            else:
                value = values.cells + values.rows[i]
                if unlikely(not is_plain_float(value)):
                    if value.kind == NOTHING:
                        continue
                    return i
                term = value.real
            slot = slot_of(&values, i)
            real = two_sum(slot.reals[0], term, &residue)
            residue = two_sum(-slot.reals[1], residue, &lost)
            if unlikely(lost != 0):  # This also catches the NaN that an infinity leaves.
                return i
            slot.reals[0], slot.reals[1] = real, -residue
        return values.count

    cdef void read(self, const Slot* slot, Cell* partial) noexcept nogil:
        if self.kind == FLOAT:
            set_float(partial, slot.reals[0])
            partial.residue = -slot.reals[1]
            return
        cdef int scale = (slot.words[1] & CARRY - 1) - 1
        cdef int128_t number = <int128_t>(slot.words[1] >> 8) * (<int128_t>1 << 64) + slot.words[0]
        if scale < self.scale:
            number //= POWERS_OF_TEN[self.scale - scale]
        set_exact(partial, <Kind>self.kind, number, scale)


cdef inline uint8_t* mark_of(Slot* slot) noexcept nogil:
    return <uint8_t*>&slot.words[1]


@cython.final
cdef class ExtremeAccumulator(Accumulator):
    """A slot has the greatest of the values, which are turned over if the least is wanted, and then 1."""

    cdef bint is_greatest

    def __init__(self, bint is_greatest):
        self.is_greatest, self.keeps_order, self.kinds = is_greatest, True, self.kinds | 1 << DATE

    cdef size_t take(self, const Grouped* values, size_t start) noexcept nogil:
        if values.vector.form and not has_own_type(self, values.vector):
            return start
        if self.kind == FLOAT:
            if values.vector.form:
                return self.pick_reals(values[0], start, True)
            return self.pick_reals(values[0], start, False)
        if values.vector.form:
            return self.pick_integers(values[0], start, True)
        return self.pick_integers(values[0], start, False)

    cdef inline size_t pick_integers(self, Grouped values, size_t start, bint is_vector) noexcept nogil:
        cdef const uint8_t* data = values.vector.data
        cdef int kind = self.kind, scale = self.scale
        cdef int64_t flip = self.is_greatest - 1, number
        cdef const Cell* value
        cdef Slot* slot
        cdef size_t i
        for i in range(start, values.count):
            if is_vector:
                number = integer_at(data, values.rows[i])
            else:
                value = values.cells + values.rows[i]
                if unlikely(value.kind != kind or value.scale != scale):
                    if value.kind == NOTHING:
                        continue
                    return i
                if unlikely(value.number != value.ticks) and kind != DATE:
                    return i
                number = value.ticks
            slot, number = slot_of(&values, i), number ^ flip
            slot.words[0], slot.words[1] = max(slot.words[0], number) if slot.words[1] else number, 1
        return values.count

    cdef inline size_t pick_reals(self, Grouped values, size_t start, bint is_vector) noexcept nogil:
        cdef const uint8_t* data = values.vector.data
        cdef double sign = 1 if self.is_greatest else -1, real
        cdef const Cell* value
        cdef Slot* slot
        cdef size_t i
        for i in range(start, values.count):
            if is_vector:
                real = real_at(data, values.rows[i])
            else:
                value = values.cells + values.rows[i]
                if unlikely(not is_plain_float(value)):
                    if value.kind == NOTHING:
                        continue
                    return i
                real = value.real
            slot, real = slot_of(&values, i), sign * real
            if unlikely(not (real <= slot.reals[0] and slot.words[1])):
                if real != real:
                    return i
                slot.reals[0], slot.words[1] = real, 1
        return values.count

    cdef void read(self, const Slot* slot, Cell* partial) noexcept nogil:
        cdef int64_t number = slot.words[0] ^ self.is_greatest - 1
        if self.kind == FLOAT:
            set_float(partial, slot.reals[0] if self.is_greatest else -slot.reals[0])
        elif self.kind == DATE:
            set_time(partial, DATE, number, 0)
        else:
            set_exact(partial, <Kind>self.kind, number, self.scale)
