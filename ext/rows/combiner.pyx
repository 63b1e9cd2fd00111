"""What the map-side combiners share: a hash table of keys before the sorter.

The table is emptied into the sorter when it is full and when a split ends. If that shows that keys rarely repeat, it is
bypassed for a while.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from mrcore._native.base.bits cimport hash_bytes, likely, prefetch, same_bytes, unlikely
from mrcore._native.base.memory cimport append, room
from mrcore._native.rows.batch cimport Selection, narrow, restore
from mrcore._native.rows.row_layout cimport append_values
from mrcore._native.rows.vectors cimport Vector, expand_columns

from mrcore._native.rows.key_cache import KeyGrid, ShortKeys

cdef enum:
    FIRST_SLOTS = 4096
    # A table that removed less than a third of its rows is bypassed for this many times as many rows. That bounds the
    # hashing wasted on unique keys, yet notices if keys begin to repeat.
    PAUSE_FACTOR = 16
    CACHE_SHARE = 6  # Each cache of keys takes at most one part in this many of a table's room.
    SPARSE_FACTOR = 32  # With more slots than this for each entry, a new table is cheaper than clearing the old.

cdef struct Slot:
    uint32_t hash
    uint32_t entry  # This is the entry's offset in `entries`, or 0 if the slot is free.


cdef class Combiner(Collector):
    cdef int set_up(self, size_t limit, size_t state_size, bint is_by_whole_key, size_t first_in_tail) except -1:
        self.limit, self.state_size, self.first_in_tail, self.takes_vectors = limit, state_size, first_in_tail, True
        self.fields = self.layout.key_fields if is_by_whole_key else self.layout.group_fields
        self.table_ends = &self.keys.starts[1] if is_by_whole_key else &self.keys.natural_ends[0]
        self.slots, self.entries, self.states, self.no_vectors = Buffer(), Buffer(), Buffer(), Buffer()
        self.no_vectors.extend(bytes(<object>(max(self.layout.key_fields, self.layout.values) * sizeof(Vector))))
        self.grid, self.short_keys = [make(self.fields, limit // CACHE_SHARE) for make in (KeyGrid, ShortKeys)]
        self.entries.size = 8
        return self.resize_slots(FIRST_SLOTS)

    cdef int absorb(self, Batch batch, Columns keys, Columns values) except -1 nogil:
        with gil:
            raise NotImplementedError(type(self).__name__)

    cdef int emit(self, const Entry* entry) except -1 nogil:
        with gil:
            raise NotImplementedError(type(self).__name__)

    cdef size_t own_size(self) noexcept nogil:
        return 0

    cdef int clear_own(self) except -1 nogil:
        return 0

    cdef int collect(self, Batch batch, Cell** keys, Cell** values) except -1 nogil:
        cdef const Vector* none = <Vector*>self.no_vectors.data
        return self.collect_vectors(batch, Columns(keys, none), Columns(values, none))

    cdef int collect_vectors(self, Batch batch, Columns keys, Columns values) except -1 nogil:
        if self.rows_to_pass or not batch.count:
            self.rows_to_pass -= min(self.rows_to_pass, <uint64_t>batch.count)
            return Collector.collect_vectors(self, batch, keys, values)
        if 2 * (self.count + BATCH_ROWS) * sizeof(Slot) > self.slots.size:
            self.resize_slots(2 * self.slots.size // sizeof(Slot))
        if not self.find_cached(self.grid, batch, keys, values):
            if not self.find_cached(self.short_keys, batch, keys, values):
                self.find(batch, keys, values, self.groups)
        self.absorb(batch, keys, values)
        self.rows_in += batch.count
        cdef size_t size = self.entries.size + self.states.size + 2 * self.slots.size + self.own_size()
        if size + self.grid.size() + self.short_keys.size() >= self.limit:
            self.flush()
        return 0

    cdef bint find_cached(self, KeyCache cache, Batch batch, Columns keys, Columns values) except -1 nogil:
        """Only the rows that the cache lacks have their keys encoded and sought in the table."""
        cdef uint32_t[BATCH_ROWS] found
        cdef Selection wanted
        cdef size_t i
        if cache.is_useless or not cache.find(batch, keys, self.groups):
            return False
        if cache.miss_count:
            narrow(batch, cache.misses, cache.miss_count, &wanted)
            self.find(batch, keys, values, found)
            restore(batch, &wanted)
            for i in range(cache.miss_count):
                self.groups[cache.misses[i]] = found[i]
                cache.put(cache.misses[i], found[i])
        return True

    cdef int flush(self) except -1 nogil:
        cdef size_t at = 8
        while at < self.entries.size:
            self.emit(<Entry*>(self.entries.data + at))
            at += entry_size(<Entry*>(self.entries.data + at))
        if 3 * self.records_out > 2 * self.rows_in and not self.takes_every_row:
            self.rows_to_pass = PAUSE_FACTOR * self.rows_in
        if self.slots.size > max(SPARSE_FACTOR * self.count, <size_t>FIRST_SLOTS) * sizeof(Slot):
            self.slots.size = 0
            self.resize_slots(FIRST_SLOTS)
        else:
            memset(self.slots.data, 0, self.slots.size)
        if self.count:
            self.grid.clear()
            self.short_keys.clear()
        self.entries.size, self.states.size, self.count, self.rows_in, self.records_out = 8, 0, 0, 0, 0
        return self.clear_own()

    cdef int resize_slots(self, size_t count) except -1 with gil:
        cdef Buffer grown = Buffer(count * sizeof(Slot))
        cdef Slot* old = <Slot*>self.slots.data
        cdef Slot* slots = <Slot*>grown.data
        cdef size_t i, at
        with nogil:
            grown.size = count * sizeof(Slot)
            memset(slots, 0, grown.size)
            for i in range(self.slots.size // sizeof(Slot)):
                if old[i].entry:
                    at = old[i].hash & count - 1
                    while slots[at].entry:
                        at = at + 1 & count - 1
                    slots[at] = old[i]
        self.slots = grown
        return 0

    cdef int find(self, Batch batch, Columns keys, Columns values, uint32_t* groups) except -1 nogil:
        expand_columns(keys, 0, self.layout.key_fields, batch.rows, batch.count)
        expand_columns(values, self.first_in_tail, self.layout.values, batch.rows, batch.count)
        self.keys.encode(batch, keys.cells)
        cdef Slot* slots = <Slot*>self.slots.data
        cdef size_t mask = self.slots.size // sizeof(Slot) - 1, i, at, size
        cdef const uint8_t* encoded = self.keys.bytes.data
        cdef uint32_t[BATCH_ROWS] hashes, probes
        cdef const Entry* entry
        for i in range(batch.count):
            hashes[i] = hash_bytes(encoded + self.keys.starts[i], self.table_ends[i] - self.keys.starts[i])
            probes[i] = hashes[i] & mask
            prefetch(slots + probes[i])
        if self.entries.size > CACHED_BYTES:
            for i in range(batch.count):
                at = probes[i]
                while (slots[at].hash != hashes[i]) & (slots[at].entry != 0):
                    at = at + 1 & mask
                probes[i] = at
                prefetch(self.entries.data + slots[at].entry)
                prefetch(self.entries.data + slots[at].entry + sizeof(Entry) + 16)
        for i in range(batch.count):
            at = probes[i]
            size = self.table_ends[i] - self.keys.starts[i]
            while True:
                entry = <Entry*>(self.entries.data + slots[at].entry)
                if unlikely(not slots[at].entry):
                    slots[at], groups[i] = Slot(hashes[i], self.entries.size), self.count
                    self.add_entry(i, values.cells, batch.rows[i])
                    break
                if likely(slots[at].hash == hashes[i] and entry.key_size == size):
                    if likely(same_bytes(<uint8_t*>(entry + 1), encoded + self.keys.starts[i], size)):
                        groups[i] = entry.group
                        break
                at = at + 1 & mask
        return 0

    cdef int add_entry(self, size_t i, Cell** values, size_t row) except -1 nogil:
        cdef size_t at = self.entries.size, key_size = self.table_ends[i] - self.keys.starts[i]
        memset(room(self.states, self.state_size), 0, self.state_size)
        (<uint32_t*>(self.states.data + self.states.size))[0] = at
        self.states.size += self.state_size
        room(self.entries, sizeof(Entry))
        self.entries.size += sizeof(Entry)
        append(self.entries, self.keys.bytes.data + self.keys.starts[i], key_size)
        cdef size_t tail_at = self.entries.size
        append_values(self.entries, self.layout, values, row, self.first_in_tail)
        (<Entry*>(self.entries.data + at))[0] = Entry(
            key_size, self.keys.natural_ends[i] - self.keys.starts[i], self.entries.size - tail_at, self.count
        )
        room(self.entries, 3)
        self.entries.size += -self.entries.size % 4
        self.count += 1
        return 0

    cdef const uint8_t* begin_entry_record(self, const Entry* entry) except NULL nogil:
        self.records_out += 1
        self.begin_key()
        append(self.sorter.records, <uint8_t*>(entry + 1), entry.key_size)
        return <uint8_t*>(entry + 1) + entry.key_size


cdef inline size_t entry_size(const Entry* entry) noexcept nogil:
    return (sizeof(Entry) + entry.key_size + entry.tail_size + 3) // 4 * 4
