"""Lookup joins: the right side is held in a hash table, and the left side's rows pass by it in their own order."""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from mrcore._native.base.bits cimport hash_bytes, leading_zeros, likely, prefetch, same_bytes
from mrcore._native.base.memory cimport Buffer, append, append_foreign, room
from mrcore._native.rows.batch cimport BATCH_ROWS, Batch, Source, column_of
from mrcore._native.rows.batch_keys cimport BatchKeys
from mrcore._native.rows.joining cimport has_none
from mrcore._native.rows.mapper cimport Collector, Mapper
from mrcore._native.rows.row_layout cimport Layout
from mrcore._native.rows.sides cimport Side
from mrcore._native.sort.grouping cimport next_member
from mrcore._native.values.cell_packing cimport pack_cell, unpack_cell
from mrcore._native.values.cells cimport Cell, has_bytes

cdef enum:
    STEP_ROWS = 1 << 20  # After this many, Python gets a chance to stop the job.
    ALIGNMENT = 4
    # Each collision is a misprediction, so a table that a cache can hold has this many slots for each group.
    SPARSE = 8
    CACHED_SLOTS = 1 << 16
    BATCH_BYTES = 256 << 10  # A batch ends once its matches and its repeated left rows have this many.

cdef struct Slot:
    uint32_t hash
    uint32_t group  # This is the group's offset in `groups`, or 0 if the slot is free.

cdef struct Group:
    # In `groups`, this header is followed by the key, and then by each row's packed values.
    uint32_t key_size
    uint32_t rows
    uint32_t size  # The next group starts this many bytes after this one.
    uint32_t is_matched  # Any thread may set it, and it is read once they have all ended.


@cython.final
cdef class LookupTable:
    """Once it is filled and indexed, threads may share it. The `limit` of its size must be below 4 GiB."""

    cdef Buffer groups, slots
    cdef size_t limit, count, mask, width
    cdef readonly uint64_t rows
    cdef readonly bint fits

    def __init__(self, size_t limit, size_t width, size_t expected_size):
        self.limit, self.width, self.fits = limit, width, True
        self.groups, self.slots = Buffer(min(limit, expected_size) + ALIGNMENT), Buffer()
        self.groups.size = ALIGNMENT

    @property
    def size(self):
        return self.groups.size + self.slots.size

    def fill(self, Side side not None):
        """Takes some of the side's groups. Returns False once there are no more, or the table no longer `fits`."""
        cdef uint64_t until = self.rows + STEP_ROWS
        cdef bint more = True
        with nogil:
            while more and self.rows < until:
                more = side.grouping.next_group() and self.add_group(side)
        return more

    def extend(self, LookupTable part not None):
        """Takes the groups of a table that was filled apart, unless it then no longer `fits`."""
        cdef size_t size = part.groups.size - ALIGNMENT
        self.count, self.rows = self.count + part.count, self.rows + part.rows
        self.fits &= part.fits and self.groups.size + size + slots_for(self.count) * sizeof(Slot) <= self.limit
        with nogil:
            append(self.groups, part.groups.data + <size_t>ALIGNMENT, size if self.fits else 0)

    cdef bint add_group(self, Side side) except -1 nogil:
        cdef const uint8_t* key = side.grouping.key.data + side.grouping.prefix_size
        cdef size_t key_size = side.grouping.key.size - side.grouping.prefix_size, at = self.groups.size, i
        cdef uint64_t rows = 0
        if has_none(key, key + key_size):
            while next_member(side.grouping):
                self.rows += 1
            return True
        self.count += 1
        cdef size_t index_size = slots_for(self.count) * sizeof(Slot)
        room(self.groups, sizeof(Group))
        self.groups.size += sizeof(Group)
        append(self.groups, key, key_size)
        while self.fits and next_member(side.grouping):
            side.decoder.decode(side.grouping.merge.record, self.width)
            for i in range(self.width):
                pack_cell(self.groups, side.decoder.values + i)
            rows += 1
            self.fits = self.groups.size + ALIGNMENT + index_size <= self.limit and not rows >> 32
        room(self.groups, ALIGNMENT)
        self.groups.size += -self.groups.size % ALIGNMENT
        (<Group*>(self.groups.data + at))[0] = Group(key_size, rows, self.groups.size - at, False)
        self.rows += rows
        return self.fits

    def index(self):
        cdef size_t count = slots_for(self.count), at = ALIGNMENT, held, i, place
        cdef Slot[BATCH_ROWS] waiting
        cdef const Group* group
        while count < min(SPARSE * self.count, <size_t>CACHED_SLOTS):
            if self.groups.size + 2 * count * sizeof(Slot) > self.limit:
                break
            count *= 2
        self.slots, self.mask = Buffer(count * sizeof(Slot)), count - 1
        self.slots.size = count * sizeof(Slot)
        cdef Slot* slots = <Slot*>self.slots.data
        with nogil:
            memset(slots, 0, self.slots.size)
            while at < self.groups.size:
                held = 0
                while held < BATCH_ROWS and at < self.groups.size:
                    group = <Group*>(self.groups.data + at)
                    waiting[held] = Slot(hash_bytes(<uint8_t*>(group + 1), group.key_size), at)
                    prefetch(slots + (waiting[held].hash & self.mask))
                    held, at = held + 1, at + group.size
                for i in range(held):
                    place = waiting[i].hash & self.mask
                    while slots[place].group:
                        place = place + 1 & self.mask
                    slots[place] = waiting[i]

    def unmatched(self):
        cdef size_t at = ALIGNMENT
        cdef uint64_t rows = self.rows
        cdef const Group* group
        while at < self.groups.size:
            group = <Group*>(self.groups.data + at)
            rows -= group.rows * group.is_matched
            at += group.size
        return rows

    cdef void find(self, BatchKeys keys, size_t count, Group** found) noexcept nogil:
        """Goes over the batch three times, so that its misses of the cache overlap."""
        cdef const Slot* slots = <Slot*>self.slots.data
        cdef uint32_t[BATCH_ROWS] hashes, places
        cdef size_t mask = self.mask, i, at, size
        cdef Group* group
        for i in range(count):
            hashes[i] = hash_bytes(keys.bytes.data + keys.starts[i], keys.natural_ends[i] - keys.starts[i])
            prefetch(slots + (hashes[i] & mask))
        for i in range(count):
            at = hashes[i] & mask
            while (slots[at].hash != hashes[i]) & (slots[at].group != 0):
                at = at + 1 & mask
            places[i] = at
            prefetch(self.groups.data + slots[at].group)
            prefetch(self.groups.data + slots[at].group + 2 * sizeof(Group))
        for i in range(count):
            at, size, found[i] = places[i], keys.natural_ends[i] - keys.starts[i], NULL
            while slots[at].group:
                group = <Group*>(self.groups.data + slots[at].group)
                if slots[at].hash == hashes[i] and group.key_size == size:
                    if same_bytes(<uint8_t*>(group + 1), keys.bytes.data + keys.starts[i], size):
                        found[i] = group
                        if not group.is_matched:
                            group.is_matched = True
                        break
                at = at + 1 & mask


cdef inline size_t slots_for(size_t groups) noexcept nogil:
    """Returns a power of two that leaves at least half of the slots free."""
    return <size_t>1 << 64 - leading_zeros(2 * groups | 1)


@cython.final
cdef class Probe(Collector):
    """Finds the group of each left row, and keeps the batch's values for a JoinedRows to read."""

    cdef LookupTable table
    cdef Cell** values
    cdef Group* found[BATCH_ROWS]
    cdef size_t count
    cdef readonly uint64_t rows, unmatched

    def __init__(self, LookupTable table not None, Layout layout not None):
        self.table, self.layout, self.keys = table, layout, BatchKeys(layout)

    cdef int collect(self, Batch batch, Cell** keys, Cell** values) except -1 nogil:
        cdef size_t i
        self.keys.encode(batch, keys)
        self.table.find(self.keys, batch.count, self.found)
        self.values, self.count = values, batch.count
        self.rows += batch.count
        for i in range(batch.count):
            self.unmatched += not self.found[i]
        return 0


@cython.final
cdef class JoinedRows(Source):
    """Reads the `picks` of a join's columns, which are the key, the left values and the right values.

    The `left` Mapper's collector is a Probe. A row has its left row's origin, and borrows from that and from the table.
    """

    cdef Mapper left
    cdef Probe probe
    cdef bint keeps_matched, keeps_unmatched, pairs
    cdef Buffer left_picks, right_picks  # Each has pairs of a column of the batch and a value of that side, in order.
    cdef Buffer no_match  # This has a packed None for each of the right's values.
    cdef size_t next  # This is the first of the probe's rows that has not been given in full.
    cdef size_t matches_given
    cdef const uint8_t* next_match

    def __init__(self, str how, Mapper left not None, picks):
        cdef size_t[2] pair
        self.left, self.probe, self.width = left, <Probe?>left.collector, len(picks)
        self.keeps_matched, self.keeps_unmatched = how != "anti", how in ("left", "anti")
        self.pairs = how in ("inner", "left")
        self.left_picks, self.right_picks, self.no_match = Buffer(), Buffer(), Buffer()
        self.no_match.extend(bytes(<object>self.probe.table.width))
        keys, values = self.probe.layout.group_fields, self.probe.layout.values  # A record has its key's values last.
        for pick, column in sorted(zip(picks, range(len(picks)))):
            pair[0], pair[1] = column, (pick - keys + values) % values if pick < values else pick - values
            append_foreign(self.left_picks if pick < values else self.right_picks, pair, sizeof(pair))

    cdef Py_ssize_t read(self, Batch batch) except -1 nogil:
        cdef size_t count = 0
        while not count:
            if self.next == self.probe.count:
                self.next = self.probe.count = 0
                if not self.left.batch.load(self.left.source):
                    return 0
                self.left.map_batch()
                self.progress = self.left.source.progress
            count = self.give(batch)
        return count

    cdef size_t give(self, Batch batch) noexcept nogil:
        cdef uint16_t[BATCH_ROWS] rows
        cdef const uint8_t* matches[BATCH_ROWS]
        cdef const uint16_t* left_rows = self.left.batch.rows
        cdef const uint64_t* origins = self.left.batch.origins
        cdef size_t count = 0, weight = 0, next = self.next, stop = self.probe.count, capacity = batch.capacity, i, at
        cdef bint keeps_matched = self.keeps_matched, keeps_unmatched = self.keeps_unmatched
        cdef const Group* group
        while count < capacity and next < stop and weight < BATCH_BYTES:
            group, rows[count] = self.probe.found[next], left_rows[next]
            if not group:
                matches[count] = self.no_match.data
            elif likely(group.rows == 1) or not self.pairs:
                matches[count] = <uint8_t*>(group + 1) + group.key_size
                weight += group.size if self.right_picks.size else 0
            else:
                weight += self.take_match(group, &matches[count]) + self.left_size(rows[count])
            count += keeps_matched if group else keeps_unmatched
            next += not self.matches_given
        self.next = next
        for i in range(count):
            batch.origins[i] = origins[rows[i]]
        cdef const size_t* picks = <size_t*>self.left_picks.data
        cdef const Cell* values
        cdef Cell* cells
        for at in range(0, self.left_picks.size // sizeof(size_t) if count else 0, 2):
            cells, values = column_of(batch, picks[at]), self.probe.values[picks[at + 1]]
            for i in range(count):
                cells[i] = values[rows[i]]
        self.unpack_matches(batch, matches, count)
        return count

    cdef size_t take_match(self, const Group* group, const uint8_t** match) noexcept nogil:
        """Gives the next of a left row's several matches, and returns its size."""
        cdef Cell passed
        match[0] = self.next_match if self.matches_given else <uint8_t*>(group + 1) + group.key_size
        self.next_match, self.matches_given = match[0], (self.matches_given + 1) % group.rows
        for _ in range(self.probe.table.width):
            self.next_match = unpack_cell(self.next_match, &passed)
        return self.next_match - match[0]

    cdef inline size_t left_size(self, size_t row) noexcept nogil:
        cdef size_t size = 0, i
        for i in range(self.probe.layout.values):
            if has_bytes(self.probe.values[i] + row):
                size += self.probe.values[i][row].size
        return size

    cdef inline void unpack_matches(self, Batch batch, const uint8_t** matches, size_t count) noexcept nogil:
        """Goes a column at a time. A value that is not picked is overwritten by the next."""
        cdef const size_t* picks = <size_t*>self.right_picks.data
        cdef size_t unpacked = 0, at, i
        cdef Cell* cells
        for at in range(0, self.right_picks.size // sizeof(size_t), 2):
            cells = column_of(batch, picks[at])
            if picks[at + 1] < unpacked:
                memcpy(cells, column_of(batch, picks[at - 2]), count * sizeof(Cell))
            while unpacked <= picks[at + 1]:
                for i in range(count):
                    matches[i] = unpack_cell(matches[i], cells + i)
                unpacked += 1
