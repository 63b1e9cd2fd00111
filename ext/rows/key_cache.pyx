"""Finding a batch's groups a column at a time: by their places in a grid, or else by hashing their words."""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from mrcore._native.base.bits cimport first_bytes, likely, load32, load64, prefetch, unlikely
from mrcore._native.base.byte_set cimport ByteSet
from mrcore._native.base.memory cimport Buffer, room
from mrcore._native.rows.vectors cimport INDICES, REALS, Vector, expand_columns, integer_at
from mrcore._native.values.cell_packing cimport pack_cell
from mrcore._native.values.cells cimport BOOL, DATE, DECIMAL, INTEGER, NOTHING, TEXT, Cell, is_exact

cdef enum:
    MOST_PLACES = 1 << 20  # A larger grid would miss the processor's caches as often as a hash table does.
    BY_ENTRY = -1  # This stands for the kind of an axis whose values come from dictionaries.
    FIRST_SLOT_BITS = 9
    MOST_SLOT_BITS = 19
    CACHED_SLOT_BITS = 14  # A table of no more slots is kept emptier, and needs no prefetching.
    LONGEST_TEXT = 15
    KIND_SHIFT = 60  # The second word has the kind in its top four bits, and a text's size in the next four.
    SIZE_SHIFT = 56
    PAUSE = 16  # After a batch whose keys are mostly too long, this many are not looked at.

cdef uint64_t TOO_LONG = 0xFFFFFFFFFFFFFFFFULL  # No field that fits has this second word, and so no slot has.
cdef int64_t FARTHEST = <int64_t>1 << 61  # Within this of zero, no span or margin overflows.

cdef struct Axis:
    int kind, scale  # The kind is NOTHING until the field has had a value.
    int64_t least
    uint64_t span  # The values from `least` to below least + span have places, which follow that of None.
    uint64_t dictionary  # This tells which vector's entries `codes` has.

cdef struct TextForm:
    # This turns text of one size into two words.
    uint64_t low_mask, high_mask, tag

cdef TextForm[LONGEST_TEXT + 2] TEXT_FORMS
cdef size_t text_size
for text_size in range(<size_t>LONGEST_TEXT + 2):
    TEXT_FORMS[text_size] = TextForm(
        first_bytes(text_size),
        first_bytes(max(text_size, <size_t>8) - 8),
        text_size << SIZE_SHIFT | <uint64_t>TEXT << KIND_SHIFT if text_size <= LONGEST_TEXT else TOO_LONG,
    )


cdef class KeyCache:
    def __cinit__(self, size_t fields, size_t limit):
        self.fields, self.limit, self.is_useless = fields, limit, fields > MOST_FIELDS

    cdef bint find(self, Batch batch, Columns keys, uint32_t* numbers) except -1 nogil:
        return False

    cdef int put(self, size_t i, uint32_t number) except -1 nogil:
        return 0

    cdef int clear(self) except -1 nogil:
        return 0

    cdef size_t size(self) noexcept nogil:
        return 0


@cython.final
cdef class KeyGrid(KeyCache):
    """Has a place for each combination of small numbers and of dictionaries' values, which get numbers as they come."""

    cdef Axis[MOST_FIELDS] axes
    cdef Buffer grid  # Each place has a group's number plus 1, or 0.
    cdef uint32_t[BATCH_ROWS] places
    cdef tuple values, codes  # Each field has a ByteSet of its packed values, and a Buffer of each entry's number.
    cdef Buffer packed
    cdef const uint32_t* codes_of[MOST_FIELDS]
    cdef size_t values_size

    def __init__(self, size_t fields, size_t limit):
        self.grid, self.packed = Buffer(), Buffer()
        self.values, self.codes = [tuple([make() for _ in range(MOST_FIELDS)]) for make in (ByteSet, Buffer)]
        self.lay_out()

    cdef bint find(self, Batch batch, Columns keys, uint32_t* numbers) except -1 nogil:
        cdef size_t count = batch.count, field = 0, misses = 0, i
        memset(self.places, 0, count * sizeof(uint32_t))
        while field < self.fields:
            if self.add_field(field, keys.vectors + field, keys.cells[field], batch.rows, count):
                field += 1
            elif self.widen(field, keys.vectors + field, keys.cells[field], batch.rows, count):
                memset(self.places, 0, count * sizeof(uint32_t))
                field = 0
            else:
                return False
        cdef const uint32_t* grid = <uint32_t*>self.grid.data
        for i in range(count):
            numbers[i] = grid[self.places[i]] - 1
            misses |= numbers[i]
        self.miss_count = 0
        for i in range(count if misses >> 31 else 0):
            self.misses[self.miss_count] = i
            self.miss_count += numbers[i] >> 31
        return True

    cdef inline bint add_field(
        self, size_t field, const Vector* vector, const Cell* cells, const uint16_t* rows, size_t count
    ) noexcept nogil:
        """Takes one more field into each row's place. Returns False if some value has no place on its axis."""
        cdef Axis axis = self.axes[field]
        cdef uint32_t* places = self.places
        cdef const uint32_t* codes = self.codes_of[field]
        cdef const uint8_t* data = vector.data
        cdef uint32_t length = axis.span + 1
        cdef uint64_t offset
        cdef const Cell* cell
        cdef size_t i
        if vector.form == INDICES:
            if vector.dictionary != axis.dictionary:
                return False
            for i in range(count):
                places[i] = places[i] * length + codes[load32(data + 4 * rows[i])] + 1
        elif vector.form:
            if vector.kind != axis.kind or vector.scale != axis.scale:
                return False
            for i in range(count):
                offset = <uint64_t>integer_at(data, rows[i]) - <uint64_t>axis.least
                if unlikely(offset >= axis.span):
                    return False
                places[i] = places[i] * length + offset + 1
        else:
            for i in range(count):
                cell = cells + rows[i]
                if unlikely(cell.kind == NOTHING):
                    places[i] *= length
                    continue
                offset = <uint64_t>cell.ticks - <uint64_t>axis.least
                if unlikely(not is_on(&axis, cell) or offset >= axis.span):
                    return False
                places[i] = places[i] * length + offset + 1
        return True

    cdef bint widen(
        self, size_t field, const Vector* vector, const Cell* cells, const uint16_t* rows, size_t count
    ) except -1 nogil:
        """Makes places for a field's values. Returns False if they can have none."""
        cdef Axis* axis = &self.axes[field]
        cdef int64_t least = INT64_MAX, greatest = INT64_MIN, number
        cdef const Cell* cell
        cdef size_t i
        if vector.form == INDICES:
            axis.kind = axis.kind or BY_ENTRY
            return axis.kind == BY_ENTRY and self.number_entries(field, vector)
        if vector.form and not axis.kind:
            axis.kind, axis.scale = vector.kind, vector.scale
        if vector.form and (vector.form == REALS or vector.kind != axis.kind or vector.scale != axis.scale):
            self.is_useless |= vector.form == REALS
            return False
        for i in range(count):
            cell = cells + rows[i]
            if not vector.form and cell.kind == NOTHING:
                continue
            if not vector.form and not axis.kind and cell.kind in (BOOL, INTEGER, DECIMAL, DATE):
                axis.kind, axis.scale = cell.kind, cell.scale
            if not vector.form and not is_on(axis, cell):
                return False
            number = integer_at(vector.data, rows[i]) if vector.form else cell.ticks
            least, greatest = min(least, number), max(greatest, number)
        return self.cover(axis, least, greatest)

    cdef bint number_entries(self, size_t field, const Vector* vector) except -1 with gil:
        cdef ByteSet values = self.values[field]
        cdef uint32_t* codes = <uint32_t*>room(self.codes[field], vector.entry_count * sizeof(uint32_t))
        cdef size_t i
        for i in range(vector.entry_count):
            self.packed.size = 0
            pack_cell(self.packed, vector.entries + i)
            codes[i] = values.find(self.packed.data, self.packed.size)
            if codes[i] == values.count:
                self.values_size += self.packed.size + 48
                if 2 * self.values_size > self.limit:
                    self.is_useless = True
                    return False
                values.add(self.packed.data, self.packed.size)
        self.codes_of[field], self.axes[field].dictionary = codes, vector.dictionary
        return values.count <= self.axes[field].span or self.cover(&self.axes[field], 0, values.count - 1)

    cdef bint cover(self, Axis* axis, int64_t least, int64_t greatest) except -1 nogil:
        """An axis grows by half as much again as it must, since each growth empties the grid."""
        if least < -FARTHEST or greatest > FARTHEST:
            self.is_useless = True
            return False
        cdef int64_t end = axis.least + axis.span, margin = axis.span // 2
        if axis.span:
            least = min(least, axis.least - margin) if least < axis.least else axis.least
            greatest = max(greatest, end + margin) if greatest >= end else end - 1
        axis.least, axis.span = least, greatest - least + 1
        return self.lay_out()

    cdef bint lay_out(self) except -1 nogil:
        cdef size_t most = min(<size_t>MOST_PLACES, self.limit // 2 // sizeof(uint32_t)), places = 1, field
        for field in range(0 if self.is_useless else self.fields):
            places = min(places * min(self.axes[field].span + 1, most + 1), most + 1)
        self.is_useless |= places > most
        self.grid.size = 0
        room(self.grid, 0 if self.is_useless else places * sizeof(uint32_t))
        self.grid.size = 0 if self.is_useless else places * sizeof(uint32_t)
        self.clear()
        return not self.is_useless

    cdef int put(self, size_t i, uint32_t number) except -1 nogil:
        (<uint32_t*>self.grid.data)[self.places[i]] = number + 1
        return 0

    cdef int clear(self) except -1 nogil:
        memset(self.grid.data, 0, self.grid.size)
        return 0

    cdef size_t size(self) noexcept nogil:
        return self.grid.size + self.values_size


cdef inline bint is_on(const Axis* axis, const Cell* cell) noexcept nogil:
    return cell.kind == axis.kind and cell.scale == axis.scale and (cell.number == cell.ticks or cell.kind == DATE)


@cython.final
cdef class ShortKeys(KeyCache):
    """A hash table of keys whose fields each fit two words."""

    cdef Buffer slots  # Each has the key's words, and then one with the generation and the number.
    cdef size_t bits, count, paused
    cdef uint64_t generation  # Slots of any other are empty.
    cdef uint64_t[BATCH_ROWS * 2 * MOST_FIELDS] words

    def __init__(self, size_t fields, size_t limit):
        self.slots, self.generation = Buffer(), 1
        self.is_useless = self.is_useless or not self.grow(FIRST_SLOT_BITS)

    cdef bint find(self, Batch batch, Columns keys, uint32_t* numbers) except -1 nogil:
        cdef size_t field, too_long = 0
        if self.paused:
            self.paused -= 1
            return False
        if self.count + BATCH_ROWS > roomy_count(self.bits):
            self.grow(self.bits + 1 + (self.bits < CACHED_SLOT_BITS))
        if 2 * (self.count + BATCH_ROWS) > <size_t>1 << self.bits:
            return False
        expand_columns(keys, 0, self.fields, batch.rows, batch.count)
        for field in range(self.fields):
            too_long += put_words(keys.cells[field], batch.rows, batch.count, &self.words[2 * field], 2 * self.fields)
        if 2 * too_long > batch.count:
            self.paused = PAUSE
            return False
        # Each width is spelled out, so that the compiler unrolls its loops.
        if self.fields == 1:
            self.look_up(batch.count, numbers, 2)
        elif self.fields == 2:
            self.look_up(batch.count, numbers, 4)
        else:
            self.look_up(batch.count, numbers, 2 * self.fields)
        return True

    cdef inline void look_up(self, size_t count, uint32_t* numbers, size_t width) noexcept nogil:
        cdef uint64_t* slots = <uint64_t*>self.slots.data
        cdef uint64_t generation = self.generation
        cdef uint32_t[BATCH_ROWS] places
        cdef uint16_t[BATCH_ROWS] sought
        cdef const uint64_t* slot
        cdef size_t bits = self.bits, misses = 0, left = 0, at, i
        for i in range(count):
            places[i] = place_of(&self.words[i * width], width, bits)
        for i in range(count if bits > CACHED_SLOT_BITS else 0):
            prefetch(slots + places[i] * (width + 1))
            prefetch(slots + places[i] * (width + 1) + 7)
        # A large table's first probes take no branch, so that their misses of the cache overlap.
        for i in range(count if bits > CACHED_SLOT_BITS else 0):
            slot = slots + places[i] * (width + 1)
            numbers[i], sought[left] = <uint32_t>slot[width], i
            left += differences(slot, &self.words[i * width], width) | slot[width] >> 32 ^ generation != 0
        for at in range(left if bits > CACHED_SLOT_BITS else count):
            i = sought[at] if bits > CACHED_SLOT_BITS else at
            slot = slot_for(slots, bits, places[i], &self.words[i * width], width, generation)
            numbers[i], self.misses[misses] = <uint32_t>slot[width], i
            misses += slot[width] >> 32 != generation
        self.miss_count = misses

    cdef int put(self, size_t i, uint32_t number) except -1 nogil:
        cdef size_t width = 2 * self.fields, field
        for field in range(self.fields):
            if self.words[i * width + 2 * field + 1] == TOO_LONG:
                return 0
        self.count += self.insert(&self.words[i * width], number)
        return 0

    cdef inline bint insert(self, const uint64_t* words, uint32_t number) noexcept nogil:
        """Returns False if it had the key."""
        cdef size_t width = 2 * self.fields, place = place_of(words, width, self.bits), word
        cdef uint64_t* slot = slot_for(<uint64_t*>self.slots.data, self.bits, place, words, width, self.generation)
        cdef bint is_new = slot[width] >> 32 != self.generation
        for word in range(width):
            slot[word] = words[word]
        slot[width] = self.generation << 32 | number
        return is_new

    cdef bint grow(self, size_t bits) except -1 nogil:
        """Returns False if it has no room for so many slots beside those that it has."""
        cdef size_t width = 2 * self.fields, size = (width + 1) * sizeof(uint64_t) << bits, at
        cdef const uint64_t* slot
        if bits > MOST_SLOT_BITS or size + self.slots.size > self.limit:
            return False
        with gil:
            self.slots, old = Buffer(size), self.slots
            self.slots.size, self.bits = size, bits
            memset(self.slots.data, 0, size)
            for at in range(0, (<Buffer>old).size, (width + 1) * sizeof(uint64_t)):
                slot = <uint64_t*>((<Buffer>old).data + at)
                if slot[width] >> 32 == self.generation:
                    self.insert(slot, <uint32_t>slot[width])
        return True

    cdef int clear(self) except -1 nogil:
        self.generation, self.count = self.generation + 1, 0
        if self.generation >> 32:
            memset(self.slots.data, 0, self.slots.size)
            self.generation = 1
        return 0

    cdef size_t size(self) noexcept nogil:
        return self.slots.size


cdef inline size_t roomy_count(size_t bits) noexcept nogil:
    """Returns the number of keys beyond which so many slots should grow. Each collision is a misprediction."""
    return <size_t>1 << bits - (1 if bits > CACHED_SLOT_BITS else 4)


cdef inline size_t put_words(
    const Cell* cells, const uint16_t* rows, size_t count, uint64_t* words, size_t stride
) noexcept nogil:
    """Returns the number of fields that are too long."""
    cdef const Cell* cell
    cdef const uint8_t* data
    cdef uint64_t low, high
    cdef const TextForm* form
    cdef size_t i, too_long = 0
    for i in range(count):
        cell = cells + rows[i]
        if cell.kind == TEXT:
            data, form = cell.data, &TEXT_FORMS[min(cell.size, <size_t>LONGEST_TEXT + 1)]
            low, high = load64(data) & form.low_mask, load64(data + 8) & form.high_mask | form.tag
        elif likely(is_exact(cell) and cell.number == <int64_t>cell.number):
            low, high = cell.ticks, <uint64_t>cell.kind << KIND_SHIFT | <uint32_t>cell.scale
        elif cell.kind == DATE:
            low, high = cell.ticks, <uint64_t>DATE << KIND_SHIFT
        else:
            low, high = 0, 0 if cell.kind == NOTHING else TOO_LONG
        words[i * stride], words[i * stride + 1] = low, high
        too_long += high == TOO_LONG
    return too_long


cdef inline size_t place_of(const uint64_t* words, size_t width, size_t bits) noexcept nogil:
    cdef uint64_t hash = 0
    cdef size_t word
    for word in range(width):
        hash = (hash ^ hash >> 32 ^ words[word]) * 0x9E3779B97F4A7C15ULL
    return (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9ULL >> 64 - bits


cdef inline uint64_t differences(const uint64_t* slot, const uint64_t* words, size_t width) noexcept nogil:
    cdef uint64_t bits = 0
    cdef size_t word
    for word in range(width):
        bits |= slot[word] ^ words[word]
    return bits


cdef inline uint64_t* slot_for(
    uint64_t* slots, size_t bits, size_t place, const uint64_t* words, size_t width, uint64_t generation
) noexcept nogil:
    """Returns the key's slot, or the empty one where it belongs."""
    cdef uint64_t* slot
    while True:
        slot = slots + place * (width + 1)
        if likely(not differences(slot, words, width)) or slot[width] >> 32 != generation:
            return slot
        place = place + 1 & (<size_t>1 << bits) - 1
