"""The native reducers."""

cimport cython

from mrcore._native.base.memory cimport Arena, append, append_foreign
from mrcore._native.keys.key_encoding cimport TAG_ZERO
from mrcore._native.rows.folds cimport Fold, Folds, Ranker, State, clear_state
from mrcore._native.sort.grouping cimport next_member
from mrcore._native.sort.records cimport SAME_KEY, Record
from mrcore._native.values.cells cimport Cell, copy_cell

cdef enum:
    STEP_RECORDS = 1 << 20  # After this many records, Python gets a chance to stop the job.


cdef class Reducer:
    def __init__(self, Merge merge not None, Layout layout not None, Sink sink not None):
        self.merge, self.layout, self.sink = merge, layout, sink
        self.decoder = RowDecoder(layout)
        self.grouping = Grouping(merge, layout.prefix_size, layout.grouping_fields)

    def fill(self, Buffer out not None, size_t limit):
        """Appends output until `out` has `limit` bytes or a step ends. Returns False once there is no more."""
        cdef bint more
        with nogil:
            more = self.reduce(out, limit)
        return more

    cdef int reduce(self, Buffer out, size_t limit) except -1 nogil:
        """Writes every record as it is."""
        while out.size < limit:
            if not self.merge.advance():
                return 0
            write_values(self, out)
        return 1


cdef inline int write_values(Reducer reducer, Buffer out) except -1 nogil:
    reducer.decoder.decode(reducer.merge.record, reducer.layout.values)
    reducer.rows_out += 1
    return reducer.sink.write(out, reducer.decoder.values, reducer.layout.values)


@cython.final
cdef class FirstReducer(Reducer):
    cdef uint64_t wanted, taken

    def __init__(self, uint64_t count, *reducer):
        super().__init__(*reducer)
        self.wanted = count

    cdef int reduce(self, Buffer out, size_t limit) except -1 nogil:
        for _ in range(STEP_RECORDS):
            if not next_member(self.grouping):
                if not self.grouping.next_group():
                    return 0
                self.taken = 0
            elif self.taken < self.wanted:
                self.taken += 1
                write_values(self, out)
                if out.size >= limit:
                    break
        return 1


@cython.final
cdef class FoldReducer(Reducer):
    """Writes a row for each key. `columns` picks its cells from the values, of which the leading ones are folded."""

    cdef Folds folds
    cdef Ranker rankings  # It is None if no values are ranked.
    cdef size_t width
    cdef Buffer states
    cdef Buffer columns, row
    cdef Buffer first_bytes
    cdef Record first  # This is a copy of the key's first record, whose other values the row shows.
    cdef bint is_open
    cdef readonly size_t fold_at_hand  # After a BadSum, this tells which fold raised it.
    cdef Arena arena

    def __init__(self, folds, Ranker rankings, columns, *reducer):
        cdef size_t column
        super().__init__(*reducer)
        self.folds, self.rankings, self.width = Folds(folds), rankings, len(columns)
        self.states, self.row = Buffer(self.folds.count * sizeof(State)), Buffer(self.width * sizeof(Cell))
        self.columns, self.first_bytes, self.arena = Buffer(), Buffer(), Arena()
        for column in columns:
            append_foreign(self.columns, &column, sizeof(size_t))

    cdef int reduce(self, Buffer out, size_t limit) except -1 nogil:
        cdef bint is_new
        for _ in range(STEP_RECORDS):
            if not next_member(self.grouping):
                self.close_key(out)
                if not self.grouping.next_group():
                    return 0
            elif self.rankings is not None and self.merge.record.key[self.grouping.key.size] != TAG_ZERO:
                is_new = self.merge.key_offset != SAME_KEY
                self.rankings.add(self.merge.record, self.grouping.key.size, is_new, <State*>self.states.data)
            else:
                if not self.is_open:
                    self.open_key()
                self.fold_record()
            if out.size >= limit:
                break
        return 1

    cdef inline int open_key(self) except -1 nogil:
        cdef size_t fold
        self.first = self.merge.record[0]
        self.first_bytes.size = 0
        append(self.first_bytes, self.first.key, self.first.key_size + self.first.value_size)
        self.first.key = self.first_bytes.data
        self.is_open = True
        for fold in range(self.folds.count):
            clear_state(<State*>self.states.data + fold)
        return 0

    cdef inline int fold_record(self) except -1 nogil:
        cdef State* states = <State*>self.states.data
        cdef const Cell* values = self.decoder.values
        cdef size_t fold
        self.decoder.decode(self.merge.record, self.folds.count)
        for fold in range(self.folds.count):
            (<Fold>self.folds.items[fold]).add(&states[fold], &values[fold], self.arena)
        return 0

    cdef inline int close_key(self, Buffer out) except -1 nogil:
        cdef State* states = <State*>self.states.data
        cdef Cell* values = self.decoder.values
        cdef Cell* row = <Cell*>self.row.data
        cdef size_t i
        if not self.is_open:
            return 0
        self.is_open = False
        self.decoder.decode(&self.first, self.layout.values)
        for i in range(self.folds.count):
            self.fold_at_hand = i
            (<Fold>self.folds.items[i]).read(&states[i], &values[i])
        if self.rankings is not None:
            self.rankings.finish(values)
        for i in range(self.width):
            copy_cell(row + i, values + (<size_t*>self.columns.data)[i])
        self.rows_out += 1
        self.sink.write(out, row, self.width)
        return self.arena.reset()
