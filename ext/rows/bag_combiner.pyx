"""The combiner that gathers each group's floats for its quantiles. rankings.pyx has the layout of such a bag.

Floats seldom repeat, so counting them saves nothing, and sorting a record for each costs far more than a selection.
"""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from mrcore._native.base.memory cimport Buffer, room
from mrcore._native.keys.key_encoding cimport append_field
from mrcore._native.rows.batch cimport BATCH_ROWS, Batch, Selection, narrow, restore
from mrcore._native.rows.combiner cimport Combiner, Entry
from mrcore._native.rows.mapper cimport Collector
from mrcore._native.rows.vectors cimport REALS, Columns, expand, real_at
from mrcore._native.sort.sort_buffer cimport end_record
from mrcore._native.values.cell_packing cimport pack_cell
from mrcore._native.values.cells cimport BYTES, FLOAT, INTEGER, NOTHING, Cell, set_bytes, set_exact

cdef enum:
    LARGEST_BAG = 8192  # One task reads all of a group's bags, so the rest of a large group is left to be sorted.

cdef struct State:
    uint32_t entry
    uint32_t count
    uint32_t end  # Once the values have been put in their groups' order, the bag ends here.


@cython.final
cdef class BagCombiner(Combiner):
    """Its bags have at most `allowance` values for any one group in all. The rows that they lack go to `others`."""

    cdef Collector others
    cdef size_t allowance
    cdef Cell column
    cdef Buffer owners, reals, bags  # The first has the number of each value's group.

    def __init__(self, size_t limit, size_t allowance, size_t column, Collector others not None, *collector):
        super().__init__(*collector)
        self.others, self.allowance = others, allowance
        self.owners, self.reals, self.bags = Buffer(), Buffer(), Buffer()
        set_exact(&self.column, INTEGER, column, 0)
        self.set_up(limit, sizeof(State), False, self.layout.values)

    def begin(self, input_number, sample):
        Collector.begin(self, input_number, sample)
        self.others.begin(input_number, sample)

    def finish(self):
        Collector.finish(self)
        self.others.finish()

    cdef size_t own_size(self) noexcept nogil:
        return self.owners.size + 2 * self.reals.size

    cdef int clear_own(self) except -1 nogil:
        self.owners.size = self.reals.size = self.bags.size = 0
        return 0

    cdef int absorb(self, Batch batch, Columns keys, Columns values) except -1 nogil:
        cdef uint32_t* owners = <uint32_t*>room(self.owners, batch.count * sizeof(uint32_t))
        cdef double* reals = <double*>room(self.reals, batch.count * sizeof(double))
        cdef State* states = <State*>self.states.data
        cdef const Cell* cells = values.cells[1]
        cdef const uint8_t* vector = values.vectors[1].data if values.vectors[1].form == REALS else NULL
        cdef uint16_t[BATCH_ROWS] refused
        cdef size_t most = min(self.allowance, <size_t>LARGEST_BAG), taken = 0, left = 0, i, row, group
        cdef Selection wanted
        cdef double real
        expand(values.vectors + 1, batch.rows, 0 if vector else batch.count, values.cells[1])
        for i in range(batch.count):
            row, group = batch.rows[i], self.groups[i]
            real = real_at(vector, row) if vector else cells[row].real
            if (vector or cells[row].kind == FLOAT) and real == real and states[group].count < most:
                owners[taken], reals[taken] = group, real
                states[group].count += 1
                taken += 1
            elif vector or cells[row].kind != NOTHING:
                refused[left] = i
                left += 1
        self.owners.size += taken * sizeof(uint32_t)
        self.reals.size += taken * sizeof(double)
        if left:
            narrow(batch, refused, left, &wanted)
            self.others.collect_vectors(batch, keys, values)
            restore(batch, &wanted)
        return 0

    cdef int fill_bags(self) except -1 nogil:
        cdef State* states = <State*>self.states.data
        cdef const uint32_t* owners = <uint32_t*>self.owners.data
        cdef const double* reals = <double*>self.reals.data
        cdef double* bags = <double*>room(self.bags, self.reals.size)
        cdef size_t start = 0, largest = 0, i
        for i in range(self.count):
            states[i].end = start
            start, largest = start + states[i].count, max(largest, <size_t>states[i].count)
        for i in range(start):
            bags[states[owners[i]].end] = reals[i]
            states[owners[i]].end += 1
        self.bags.size, self.allowance = self.reals.size, self.allowance - largest
        return 0

    cdef int emit(self, const Entry* entry) except -1 nogil:
        cdef const State* state = <State*>self.states.data + entry.group
        cdef Cell none, count, bag
        if not state.count:
            return 0
        if not self.bags.size:
            self.fill_bags()
        none.kind = NOTHING
        set_exact(&count, INTEGER, state.count, 0)
        cdef size_t size = state.count * sizeof(double)
        set_bytes(&bag, BYTES, self.bags.data + state.end * sizeof(double) - size, size)
        self.begin_entry_record(entry)
        append_field(self.sorter.records, &self.column, False)
        append_field(self.sorter.records, &none, False)
        self.finish_key(entry.natural_size, 0)
        pack_cell(self.sorter.records, &count)
        pack_cell(self.sorter.records, &bag)
        return end_record(self.sorter)
