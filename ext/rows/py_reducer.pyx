"""Calling a job's Python reducer or combiner on each group, whose values are made as they are asked for."""

cimport cython
from libc.stdint cimport uint64_t

from mrcore._native.base.memory cimport Arena, append, room
from mrcore._native.keys.key_encoding cimport WHOLE_KEY, survives_key
from mrcore._native.rows.py_rows cimport each_result, names_of, to_row
from mrcore._native.rows.reducers cimport Reducer
from mrcore._native.rows.row_layout cimport Layout, RowDecoder
from mrcore._native.sort.grouping cimport Grouping, next_member
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport FIRST_WORD, novelty_after
from mrcore._native.sort.runs cimport write_record
from mrcore._native.values.cell_packing cimport pack_cell
from mrcore._native.values.cells cimport Cell
from mrcore._native.values.py_values cimport to_cell

from mrcore._native.rows.named_rows import arrangement, rows_of_frame
from mrcore._native.values.spelling import fields_of
from mrcore.errors import JobError, abridged

cdef object END = object()


@cython.final
cdef class Values:
    """Iterates over one group's values, in order.

    As with itertools.groupby, they end when the next group is taken up.
    """

    cdef Grouping grouping
    cdef RowDecoder decoder
    cdef uint64_t group
    cdef size_t count
    cdef object kind

    def __iter__(self):
        return self

    def __next__(self):
        if self.grouping.groups != self.group or not next_member(self.grouping):
            raise StopIteration
        self.decoder.decode(self.grouping.merge.record, self.count)
        return to_row(self.decoder.values, self.count, self.kind)


@cython.final
cdef class Call:
    """Calls `function(key, values)`. The layout's last values are the natural key's. `to_row` explains the kinds."""

    cdef object function, key_kind, value_kind, key
    cdef str role

    def __init__(self, str role, function, key_kind, value_kind):
        self.role, self.function, self.key_kind, self.value_kind = role, function, key_kind, value_kind

    cdef object on_group(self, Grouping grouping, RowDecoder decoder):
        """Calls the function and returns an iterator of its results.

        The group's first record must be freshly decoded.
        """
        cdef size_t key_fields = decoder.layout.group_fields
        cdef Values values = Values.__new__(Values)
        values.grouping, values.group, values.decoder = grouping, grouping.groups, decoder
        values.count, values.kind = decoder.layout.values - key_fields, self.value_kind
        self.key = to_row(decoder.values + values.count, key_fields, self.key_kind)
        try:
            return each_result(self.function(self.key, values))
        except Exception as error:
            self.blame(error)
            raise

    cdef object next_result(self, object results):
        try:
            return next(results, END)
        except Exception as error:
            self.blame(error)
            raise

    cdef blame(self, error):
        error.add_note(f"raised by {self.role} on the key {abridged(self.key)}")


@cython.final
cdef class PythonReducer(Reducer):
    """Writes the rows that a Python function gives for each group.

    Rows that name their columns are put in the order of the `wanted` names, or else of the first such row.
    """

    cdef Call call
    cdef object results
    cdef object frame_rows  # This iterates over the rows of a frame among the results, or is None.
    cdef tuple wanted
    cdef bint spreads_dataclasses  # Otherwise an instance is a row of one value.
    cdef tuple last_names
    cdef list places  # These are the columns' places in a row that has `last_names`, or None if they are in order.
    cdef readonly tuple names  # These are the names of the first row that had any.
    cdef readonly bint are_all_named  # This is true if every row had exactly those names.
    cdef Buffer cells
    cdef Arena arena

    def __init__(self, Call call not None, tuple wanted, bint spreads_dataclasses, *reducer):
        super().__init__(*reducer)
        self.call, self.wanted, self.results, self.are_all_named = call, wanted, iter(()), True
        self.cells, self.arena, self.spreads_dataclasses = Buffer(), Arena(), spreads_dataclasses

    cdef int reduce(self, Buffer out, size_t limit) except -1 nogil:
        with gil:
            while out.size < limit:
                row = self.call.next_result(self.frame_rows or self.results)
                if row is not END:
                    self.write(out, row)
                elif self.frame_rows is not None:
                    self.frame_rows = None
                elif self.grouping.next_group():
                    self.decoder.decode(self.merge.record, self.layout.values)
                    self.results = self.call.on_group(self.grouping, self.decoder)
                else:
                    return 0
        return 1

    cdef int write(self, Buffer out, object row) except -1:
        cdef tuple values
        cdef size_t i
        if type(row) is not tuple and isinstance(row, (tuple, dict)) and (names := names_of(row)):
            values = self.arranged(names, tuple(row.values()) if isinstance(row, dict) else <tuple>row)
        elif isinstance(row, (tuple, list, dict)):
            values, self.are_all_named = tuple(row), False
        elif self.spreads_dataclasses and hasattr(row, "__dataclass_fields__"):
            return self.write(out, fields_of(row))
        elif isinstance(row, (str, int, float)) or (frame_rows := rows_of_frame(row)) is None:
            values, self.are_all_named = (row,), False
        else:
            self.frame_rows = frame_rows
            return 0
        cdef Cell* cells = <Cell*>room(self.cells, len(values) * sizeof(Cell))
        for i in range(<size_t>len(values)):
            to_cell(values[i], cells + i, self.arena)
        self.rows_out += 1
        self.sink.write(out, cells, len(values))
        return self.arena.reset()

    cdef tuple arranged(self, tuple names, object values):
        if names != self.last_names:
            self.last_names, self.names = names, self.names or names
            has_same_names = set(names) == set(self.names)
            self.are_all_named &= has_same_names
            self.places = arrangement(names, self.wanted or (self.names if has_same_names else names))
        if self.places is None:
            return tuple(values)
        return tuple([None if place is None else values[place] for place in self.places])


def combine_rows(Call call not None, Layout layout not None, Merge merge not None, RunWriter writer not None):
    """Replaces the values of equal keys with those that the call gives for them."""
    cdef Grouping grouping = Grouping(merge, layout.label_size, WHOLE_KEY)
    cdef RowDecoder decoder = RowDecoder(layout)
    cdef KeyedWriter out = KeyedWriter(writer)
    cdef Buffer key_cells = Buffer()
    cdef Arena arena = Arena()
    cdef size_t count = layout.values - layout.group_fields, i
    cdef bint key_tells_all
    cdef Cell cell
    while grouping.next_group():
        decoder.decode(merge.record, layout.values)
        key_cells.size, key_tells_all = 0, True
        for i in range(count, layout.values):
            pack_cell(key_cells, &decoder.values[i])
            key_tells_all &= survives_key(&decoder.values[i])
        results = call.on_group(grouping, decoder)
        while (result := call.next_result(results)) is not END:
            if call.value_kind is not None and not (isinstance(result, (tuple, list)) and <size_t>len(result) == count):
                raise JobError(f"combine must give {count} values at a time, as it is given, not {abridged(result)}")
            out.begin(grouping.key)
            for value in (result,) if call.value_kind is None else result:
                to_cell(value, &cell, arena)
                pack_cell(out.record, &cell)
            append(out.record, key_cells.data, 0 if key_tells_all else key_cells.size)
            out.end()
            arena.reset()


@cython.final
cdef class KeyedWriter:
    def __init__(self, RunWriter writer not None):
        self.writer, self.record, self.last_key = writer, Buffer(), Buffer()

    cdef int begin(self, Buffer key) except -1:
        self.record.size, self.key_size = 0, key.size
        return append(self.record, key.data, key.size)

    cdef int end(self) except -1:
        cdef Record record = Record(self.record.data, self.key_size, self.record.size - self.key_size)
        cdef Record before = Record(self.last_key.data, self.last_key.size, 0)
        write_record(self.writer, novelty_after(&before, &record) if self.writer.run.records else FIRST_WORD, &record)
        self.last_key.size = 0
        return append(self.last_key, record.key, record.key_size)
