"""The combiner that keeps each group's first few rows."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from mrcore._native.base.bits cimport compare_bytes, first_bytes, load64, prefetch, swap64, unlikely
from mrcore._native.base.memory cimport Buffer, append, room
from mrcore._native.rows.batch cimport BATCH_ROWS, Batch, Selection, narrow, restore
from mrcore._native.rows.batch_keys cimport BatchKeys
from mrcore._native.rows.combiner cimport Combiner, Entry
from mrcore._native.rows.row_layout cimport Layout, append_values
from mrcore._native.rows.vectors cimport INDICES, REALS, Columns, Vector, expand_columns, integer_at, real_at
from mrcore._native.sort.sort_buffer cimport end_record
from mrcore._native.values.cells cimport NOTHING, Cell

cdef enum:
    MAX_KEPT = 256  # A group's rows are kept in order by insertion, which suits only a small count.
    GROUPS_AHEAD = 8

FIRST_N_LIMIT = MAX_KEPT

cdef packed struct Kept:
    uint64_t order  # This is the start of the rest of the row's key, which settles most comparisons.
    uint32_t row  # This is its offset in `rows`.
    float rank

cdef struct State:
    # The group's rows follow this, in order.
    uint32_t entry
    uint32_t kept

cdef struct Row:
    # In `rows`, this header is followed by the rest of the key and then the value.
    uint32_t order_size
    uint32_t value_size


@cython.final
cdef class FirstCombiner(Combiner):
    """Where one vector orders the rows, most are dropped by their ranks before their keys are encoded.

    A rank is a value rounded to a float, so a row with a greater one comes later. NaN stands for an unknown rank.
    """

    cdef size_t wanted
    cdef Buffer rows
    cdef Buffer bars  # Each group has the rank of its last row, once it has all that are wanted.
    cdef int ranked_kind, ranked_scale  # Only the values of one type have ranks.
    cdef BatchKeys orders  # These are the key fields after the natural key.

    def __init__(self, size_t limit, size_t count, *collector):
        super().__init__(*collector)
        self.wanted, self.rows, self.bars = count, Buffer(), Buffer()
        descending = [self.layout.descending[field] for field in range(self.layout.key_fields)]
        self.orders = BatchKeys(Layout(0, descending[self.layout.group_fields:], 0, []))
        self.set_up(limit, sizeof(State) + count * sizeof(Kept), False, self.layout.values)

    cdef size_t own_size(self) noexcept nogil:
        return self.rows.size + self.bars.size

    cdef int clear_own(self) except -1 nogil:
        self.rows.size = self.bars.size = 0
        return 0

    cdef inline State* state_of(self, size_t group) noexcept nogil:
        return <State*>(self.states.data + group * self.state_size)

    cdef int absorb(self, Batch batch, Columns keys, Columns values) except -1 nogil:
        cdef float[BATCH_ROWS] ranks
        cdef uint16_t[BATCH_ROWS] hopeful
        cdef Selection wanted
        cdef size_t count = 0, i
        while self.bars.size < self.count * sizeof(float):
            (<float*>room(self.bars, sizeof(float)))[0] = NAN
            self.bars.size += sizeof(float)
        cdef const float* bars = <float*>self.bars.data
        self.rank(keys.vectors + self.fields, batch.rows, batch.count, ranks)
        for i in range(batch.count):
            hopeful[count] = i
            count += not ranks[i] > bars[self.groups[i]]
        narrow(batch, hopeful, count, &wanted)
        self.insert(batch, keys, values, hopeful, ranks)
        restore(batch, &wanted)
        return 0

    cdef inline void rank(self, const Vector* vector, const uint16_t* rows, size_t count, float* ranks) noexcept nogil:
        cdef bint has_numbers = self.layout.key_fields == self.fields + 1 and vector.form and vector.form != INDICES
        cdef size_t i
        if has_numbers and self.ranked_kind == NOTHING:
            self.ranked_kind, self.ranked_scale = vector.kind, vector.scale
        if not (has_numbers and vector.kind == self.ranked_kind and vector.scale == self.ranked_scale):
            for i in range(count):
                ranks[i] = NAN
            return
        cdef float sign = -1 if self.layout.descending[self.fields] else 1
        cdef const uint8_t* data = vector.data
        if vector.form == REALS:
            for i in range(count):
                ranks[i] = sign * <float>real_at(data, rows[i])
        else:
            for i in range(count):
                ranks[i] = sign * <float>integer_at(data, rows[i])

    cdef int insert(
        self, Batch batch, Columns keys, Columns values, const uint16_t* places, const float* ranks
    ) except -1 nogil:
        """The batch has been narrowed to these `places`."""
        cdef size_t i, group, place, size
        cdef const uint8_t* rest
        cdef uint64_t order
        cdef State* state
        cdef Kept* kept
        for i in range(batch.count):
            prefetch(self.state_of(self.groups[places[i]]))
            prefetch(<uint8_t*>self.state_of(self.groups[places[i]] + 1) - 1)
        expand_columns(keys, self.fields, self.layout.key_fields, batch.rows, batch.count)
        self.orders.encode(batch, keys.cells + self.fields)
        cdef const uint8_t* orders = self.orders.bytes.data
        cdef const uint32_t* starts = self.orders.starts
        for i in range(batch.count):
            rest, size, group = orders + starts[i], starts[i + 1] - starts[i], self.groups[places[i]]
            order, state = swap64(load64(rest) & first_bytes(size)), self.state_of(group)
            kept, place = <Kept*>(state + 1), state.kept
            while place and self.precedes(order, rest, size, kept + place - 1):
                if place < self.wanted:
                    kept[place] = kept[place - 1]
                place -= 1
            if place < self.wanted:
                state.kept += state.kept < self.wanted
                kept[place] = Kept(order, self.rows.size, ranks[places[i]])
                (<float*>self.bars.data)[group] = kept[self.wanted - 1].rank if state.kept == self.wanted else NAN
                expand_columns(values, 0, self.layout.values, batch.rows + i, 1)
                self.keep_row(rest, size, values.cells, batch.rows[i])
        return 0

    cdef inline bint precedes(self, uint64_t order, const uint8_t* rest, size_t size, const Kept* other) noexcept nogil:
        cdef const Row* row = <Row*>(self.rows.data + other.row)
        if unlikely(order == other.order):
            return compare_bytes(rest, size, <uint8_t*>(row + 1), row.order_size) < 0
        return order < other.order

    cdef inline int keep_row(self, const uint8_t* rest, size_t size, Cell** values, size_t row) except -1 nogil:
        cdef size_t at = self.rows.size
        room(self.rows, sizeof(Row))
        self.rows.size += sizeof(Row)
        append(self.rows, rest, size)
        append_values(self.rows, self.layout, values, row, 0)
        (<Row*>(self.rows.data + at))[0] = Row(size, self.rows.size - at - sizeof(Row) - size)
        room(self.rows, 3)
        self.rows.size += -self.rows.size % 4
        return 0

    cdef int emit(self, const Entry* entry) except -1 nogil:
        cdef const State* state = self.state_of(min(<size_t>entry.group + GROUPS_AHEAD, self.count - 1))
        cdef const Row* row
        cdef size_t place
        for place in range(state.kept):
            prefetch(self.rows.data + (<Kept*>(state + 1))[place].row)
        state = self.state_of(entry.group)
        for place in range(state.kept):
            row = <Row*>(self.rows.data + (<Kept*>(state + 1))[place].row)
            self.begin_entry_record(entry)
            append(self.sorter.records, <uint8_t*>(row + 1), row.order_size)
            self.finish_key(entry.natural_size, 0)
            append(self.sorter.records, <uint8_t*>(row + 1) + row.order_size, row.value_size)
            end_record(self.sorter)
        return 0
