"""Merge joins. A row has the key, the left side's values, and then the right side's."""

cimport cython

from mrcore._native.base.bits cimport unlikely
from mrcore._native.base.memory cimport Arena, Buffer, room
from mrcore._native.rows.sides cimport Side, Sides
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.sort.grouping cimport Grouping, next_member
from mrcore._native.sort.records cimport Record
from mrcore._native.values.cells cimport Cell, copy_cell
from mrcore._native.values.spelled_floats cimport keep_borrowed

cdef enum:
    STEP_ROWS = 1 << 20  # After this many, Python gets a chance to stop the job.


cdef class Join:
    """This class does semi joins and anti joins, and its subclasses pair the rows."""

    def __init__(self, str how, Side left not None, Side right not None, Sink sink not None):
        self.sides, self.left, self.right, self.sink = Sides([left, right]), left, right, sink
        self.keeps_matched, self.keeps_right = how != "anti", how == "outer"
        self.keeps_left = how not in ("inner", "semi")
        self.key_width = left.decoder.layout.group_fields
        self.width = self.key_width + left.width + right.width
        self.storage = Buffer(self.width * sizeof(Cell))
        self.row = <Cell*>self.storage.data
        self.right_cells = self.row + self.key_width + left.width

    def fill(self, Buffer out not None, size_t limit):
        """Appends output until `out` has `limit` bytes or a step ends. Returns False once there is no more."""
        cdef bint more = True
        with nogil:
            for _ in range(STEP_ROWS):
                if self.in_left:
                    self.in_left = self.write_left(out)
                elif self.in_right:
                    self.in_right = self.write_right(out)
                elif not self.next_key():
                    more = False
                    break
                if out.size >= limit:
                    break
        return more

    cdef inline bint next_key(self) except -1 nogil:
        if not self.sides.next_key():
            return False
        cdef const Record* first = self.left.grouping.merge.record
        cdef size_t prefix_size = self.left.grouping.prefix_size
        if self.sides.is_matched and has_none(first.key + prefix_size, first.key + self.left.grouping.key.size):
            self.sides.is_matched = False
        self.in_left = self.left.is_present and (self.keeps_matched if self.sides.is_matched else self.keeps_left)
        self.in_right = self.right.is_present and not self.sides.is_matched and self.keeps_right
        if self.in_left:
            self.begin_key()
        return True

    cdef int begin_key(self) except -1 nogil:
        return 0

    cdef bint write_left(self, Buffer out) except -1 nogil:
        """Writes a row, or returns False if the left side has no more of this key."""
        return self.take_left() and not self.write(out)

    cdef inline bint take_left(self) except -1 nogil:
        return next_member(self.left.grouping) and not self.take(self.left, self.row + self.key_width)

    cdef inline bint write_right(self, Buffer out) except -1 nogil:
        if not next_member(self.right.grouping):
            return False
        clear(self.row + self.key_width, self.left.width)
        self.take(self.right, self.right_cells)
        return not self.write(out)

    cdef inline int take(self, Side side, Cell* values) except -1 nogil:
        """Puts the side's current key and values in the row."""
        side.decoder.decode(side.grouping.merge.record, side.decoder.layout.values)
        copy_cells(values, side.decoder.values, side.width)
        copy_cells(self.row, side.decoder.values + side.width, self.key_width)
        return 0

    cdef inline int write(self, Buffer out) except -1 nogil:
        self.rows_out += 1
        self.sink.write(out, self.row, self.width)
        return 0


@cython.final
cdef class PairJoin(Join):
    """Pairs each left row with each right row of its key.

    Those are held if they take at most `most_held` bytes. Otherwise `reopen(key)` gives a merge that starts at them.
    """

    cdef object reopen
    cdef size_t most_held, held_rows, next_held
    cdef Buffer held  # It has the right rows' cells, which borrow from `arena`.
    cdef Arena arena
    cdef bint is_held
    cdef Grouping again  # It is None unless the right rows are being read again.

    def __init__(self, reopen, size_t most_held, *join):
        super().__init__(*join)
        self.reopen, self.most_held, self.held, self.arena = reopen, most_held, Buffer(), Arena()

    cdef int begin_key(self) except -1 nogil:
        cdef size_t width = self.right.width, i
        cdef Cell* cells
        self.held.size = self.held_rows = 0
        self.arena.reset()
        self.is_held = True
        while self.sides.is_matched and self.is_held and next_member(self.right.grouping):
            self.right.decoder.decode(self.right.grouping.merge.record, width)
            cells = <Cell*>room(self.held, width * sizeof(Cell))
            for i in range(width):
                copy_cell(cells + i, self.right.decoder.values + i)
                keep_borrowed(cells + i, self.arena)
            self.held.size += width * sizeof(Cell)
            self.held_rows += 1
            self.is_held = self.held_rows == 1 or self.held.size + self.arena.taken <= self.most_held
        if not self.sides.is_matched:
            clear(<Cell*>room(self.held, width * sizeof(Cell)), width)
            self.held_rows = 1
        self.next_held = self.held_rows
        return 0

    cdef bint write_left(self, Buffer out) except -1 nogil:
        if unlikely(not self.is_held):
            return self.write_reread(out)
        if self.next_held == self.held_rows:
            if not self.take_left():
                return False
            self.next_held = 0
        copy_cells(self.right_cells, <Cell*>self.held.data + self.next_held * self.right.width, self.right.width)
        self.next_held += 1
        return not self.write(out)

    cdef bint write_reread(self, Buffer out) except -1 nogil:
        if self.again is None or not next_member(self.again):
            if not self.read_again(self.take_left()):
                return False
            next_member(self.again)
        self.right.decoder.decode(self.again.merge.record, self.right.width)
        copy_cells(self.right_cells, self.right.decoder.values, self.right.width)
        return not self.write(out)

    cdef bint read_again(self, bint is_wanted) except -1 with gil:
        cdef Grouping first = self.right.grouping
        self.again = None
        if is_wanted:
            self.again = Grouping(self.reopen(first.key.data[:first.key.size]), first.prefix_size, first.fields)
            self.again.next_group()
        return is_wanted
