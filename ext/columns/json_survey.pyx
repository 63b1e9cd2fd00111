"""Finding the types of columns that hold JSON arrays or objects."""

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Arena, Buffer, append_foreign
from mrcore._native.columns.nested_types cimport Growth, NestedType
from mrcore._native.columns.rows_to_columns cimport STEP_ROWS, RowTaker
from mrcore._native.json.nested_text cimport nested_text
from mrcore._native.sort.merge cimport Merge
from mrcore._native.values.cells cimport NOTHING, Cell

from mrcore.errors import OutputError

cdef enum:
    MOST_KEYS = 10_000  # Every row takes room for every key, so keys that are data would use up the memory.
    MOST_LISTS = 4 * MOST_KEYS

cdef struct Candidate:
    size_t place
    Growth growth
    void* nested  # This is a NestedType, or NULL once the column has shown a value of another sort.


@cython.final
cdef class JsonSurvey(RowTaker):
    """Looks at the columns whose `fields` have no format yet."""

    cdef list fields, types
    cdef Buffer candidates
    cdef size_t remaining
    cdef Arena arena

    def __init__(self, fields):
        cdef Candidate candidate
        self.fields, self.width, self.types, self.candidates = list(fields), len(fields), [], Buffer()
        for place, field in enumerate(fields):
            if not field.format:
                self.types.append(nested := NestedType())
                candidate = Candidate(place, Growth(0, 0), <void*>nested)
                append_foreign(self.candidates, &candidate, sizeof(candidate))
        self.remaining, self.arena = len(self.types), Arena()

    def step(self, Merge rows not None):
        """Looks at some rows. Returns False once there are no more, or no column is left to look at."""
        cdef Cell* cells
        cdef size_t number, seen = 0
        with nogil:
            while seen < STEP_ROWS and self.remaining and rows.advance():
                cells = self.unpack(rows.record, 0)
                for number in range(self.candidates.size // sizeof(Candidate)):
                    self.note(<Candidate*>self.candidates.data + number, cells)
                self.arena.reset()
                seen += 1
        return seen == STEP_ROWS

    def typed_fields(self):
        cdef Candidate* candidate = <Candidate*>self.candidates.data
        fields = list(self.fields)
        for nested in self.types:
            if candidate.nested != NULL and (field := nested.field(fields[candidate.place].name)):
                fields[candidate.place] = field
            candidate += 1
        return fields

    cdef inline int note(self, Candidate* candidate, const Cell* row) except -1 nogil:
        cdef const uint8_t* text = nested_text(row + candidate.place)
        if not candidate.nested or row[candidate.place].kind == NOTHING:
            return 0
        if not text:
            candidate.nested = NULL
            self.remaining -= 1
            return 0
        (<NestedType>candidate.nested).note(&text, self.arena, &candidate.growth)
        if candidate.growth.keys > MOST_KEYS or candidate.growth.lists > MOST_LISTS:
            with gil:
                keys, lists = f"{MOST_KEYS:,} different keys", f"{MOST_LISTS:,} levels of list in all"
                excess = keys if candidate.growth.keys > MOST_KEYS else lists
                cause = f"its objects have more than {excess}; JSON Lines can hold them"
                raise OutputError(f"output column {self.fields[candidate.place].name}: {cause}")
        return 0
