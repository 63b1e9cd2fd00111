"""The map side in Python: input records as objects, and objects as batches."""

cimport cython
from cpython.iterator cimport PyIter_Check
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.batch cimport Batch, Source, column_of, settle
from mrcore._native.rows.expressions cimport Nodes
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport value_of
from mrcore._native.values.cell_packing cimport unpack_row
from mrcore._native.values.cells cimport DATE, NOTHING, TIMESTAMP
from mrcore._native.values.py_values cimport to_cell

from collections.abc import Iterable, Mapping
from datetime import date

from mrcore._native.rows.named_rows import rows_of_frame
from mrcore.errors import abridged

cdef enum:
    BATCH_BYTES = 256 << 10

cdef object END = object()


cdef object each_result(object result):
    if PyIter_Check(result):
        return result
    if result is None:
        return iter(())
    if isinstance(result, list):
        return iter(result)
    if isinstance(result, (tuple, dict, str, bytes, int, float)):
        return iter((result,))
    return rows_of_frame(result) or iter(result if isinstance(result, Iterable) else (result,))


cdef tuple names_of(object row):
    if isinstance(row, dict):
        return tuple(row)
    return getattr(row, "_names", None) or getattr(row, "_fields", None) if isinstance(row, tuple) else None


cdef class Records:
    """Iterates over records, and knows where in its input the last one was."""

    cdef readonly uint64_t origin, progress

    def __iter__(self):
        return self


@cython.final
cdef class NumberedRecords(Records):
    cdef object items

    def __init__(self, items, uint64_t first_number):
        self.items, self.origin = iter(items), first_number - 1

    def __next__(self):
        item = next(self.items)
        self.origin += 1
        self.progress += 1
        return item


@cython.final
cdef class SourceRecords(Records):
    """Iterates over a native source's rows, with their columns converted by `nodes`. `to_row` explains `kind`."""

    cdef Source source
    cdef Nodes nodes
    cdef object kind
    cdef Buffer row
    cdef readonly Batch batch
    cdef size_t taken

    def __init__(self, Source source not None, nodes, kind, bint skips_bad_rows):
        self.source, self.nodes, self.kind = source, Nodes(nodes), kind
        self.batch = Batch(source.width, skips_bad_rows)
        self.row = Buffer(self.nodes.count * sizeof(Cell))

    def __next__(self):
        cdef size_t column
        while self.taken == self.batch.count:
            self.taken = 0
            if not self.batch.load(self.source):
                raise StopIteration
            self.nodes.evaluate(self.batch)
            settle(self.batch)
            self.progress = self.source.progress
        cdef size_t row = self.batch.rows[self.taken]
        self.taken += 1
        self.origin = self.batch.origins[row]
        for column in range(self.nodes.count):
            (<Cell*>self.row.data)[column] = self.nodes.columns[column][row]
        return to_row(<Cell*>self.row.data, self.nodes.count, self.kind)


@cython.final
cdef class PackedRows:
    """Iterates over the rows that a PackedSink wrote, as tuples."""

    cdef Merge records
    cdef Buffer cells

    def __init__(self, Merge records not None):
        self.records, self.cells = records, Buffer()

    def __iter__(self):
        return self

    def __next__(self):
        if not self.records.advance():
            raise StopIteration
        cdef const uint8_t* p = value_of(self.records.record)
        cdef size_t width = unpack_row(p, p + self.records.record.value_size, self.cells, 0)
        return to_row(<Cell*>self.cells.data, width, tuple)


@cython.final
cdef class ObjectSource(Source):
    """Reads the records as rows or, with a `function`, the rows that it makes of each.

    `picks` has (name, position, whether it has a declared type) for each column wanted. The first two may be None, and
    both are for the whole row. If `fields` is not 0, a tuple or list must be that long.
    A named tuple that has all the names wanted is taken by those.
    """

    cdef Records records
    cdef object function, results
    cdef list names, positions
    cdef Py_ssize_t fields
    cdef readonly object failed_on  # If the function raised, this list holds the record that it was given.
    cdef object record
    cdef object named_kind  # This is the class of the last named tuple.
    cdef list named_positions  # These are the columns' positions in that class, or None if it lacks one.
    cdef list is_typed

    def __init__(self, Records records not None, function, picks, Py_ssize_t fields):
        self.records, self.function, self.fields = records, function, fields
        self.names, self.positions, self.is_typed = ([pick[part] for pick in picks] for part in range(3))
        self.width = len(picks)
        self.results = iter(())
        self.failed_on = []

    cdef Py_ssize_t read(self, Batch batch) except -1 nogil:
        with gil:
            return self.read_rows(batch)

    cdef Py_ssize_t read_rows(self, Batch batch) except -1:
        cdef size_t rows = 0, column
        while rows < batch.capacity and batch.arena.taken < BATCH_BYTES:
            row = self.next_row()
            if row is END:
                break
            batch.origins[rows] = self.records.origin
            fault = self.store(row, batch, rows)
            if fault is not None:
                for column in range(self.width):
                    column_of(batch, column)[rows].kind = NOTHING
                batch.reject(rows, f"the row {abridged(row)} {fault}")
            rows += 1
        self.progress = self.records.progress
        return rows

    cdef object next_row(self):
        if self.function is None:
            return next(self.records, END)
        cdef bint is_new = False
        while True:
            try:
                if is_new:
                    self.results = each_result(self.function(self.record))
                row = next(self.results, END)
            except Exception:
                self.failed_on = [self.record]
                raise
            if row is not END:
                return row
            self.record, is_new = next(self.records, END), True
            if self.record is END:
                return END

    cdef str store(self, object row, Batch batch, size_t number):
        """Stores the row in the batch. Returns what is wrong with it, or None."""
        cdef bint is_sequence = isinstance(row, (tuple, list))
        cdef list positions = self.positions
        cdef size_t column
        cdef Cell* cell
        if is_sequence and type(row) is not tuple and self.has_all_names(row):
            positions = self.named_positions
        elif is_sequence and self.fields and len(row) != self.fields:
            if self.fields > 1:
                return f"has {len(row)} values where {self.fields} are expected"
            is_sequence = False
        for column in range(self.width):
            name, position = self.names[column], positions[column]
            if is_sequence and position is not None:
                value = row[position] if position < len(row) else END
            elif name is None and position is None:
                value = row
            else:
                value = self.look_up(row, name, position)
            if value is END:
                return f"has no column {position if name is None else name!r}" + (
                    "; name the job's `columns`" if is_sequence and name is not None else ""
                )
            cell = column_of(batch, column) + number
            to_cell(value, cell, batch.arena)
            if DATE <= cell.kind <= TIMESTAMP and not isinstance(value, date) and not self.is_typed[column]:
                side = "days for its unit" if cell.kind == DATE else "a unit finer than days"
                observation = "time unit", f"column {position if name is None else name}", side
                batch.note(observation, batch.origins[number], repr(value))
        return None

    cdef bint has_all_names(self, object row) except -1:
        if type(row) is not self.named_kind:
            self.named_kind, self.named_positions = type(row), None
            given = names_of(row)
            if given and all(name is None or name in given for name in self.names):
                self.named_positions = [
                    position if name is None else given.index(name)
                    for name, position in zip(self.names, self.positions)
                ]
        return self.named_positions is not None

    cdef object look_up(self, object row, object name, object position):
        if isinstance(row, dict):
            return row.get(position if name is None else name, END)
        if position == 0 and self.fields <= 1 and (name is None or isinstance(row, (str, bytes, int, float))):
            return row
        if name is None:
            return END
        if isinstance(row, Mapping):
            return row.get(name, END)
        value = END if type(row) in (tuple, list, str, bytes) else getattr(row, name, END)
        return row if value is END and self.fields == 1 else value
