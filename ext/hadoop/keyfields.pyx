"""Hadoop's key-field options, and its partitioners for keys that are text."""

cimport cython
from libc.string cimport memchr, memcmp

from mrcore._native.base.memory cimport append_foreign

import re

from mrcore.errors import JobError

POSITION = r"([0-9]{1,9})(?:\.([0-9]{1,9}))?([nr]*)"
OPTION = rf"\s*(?:-([nr]+)|-k\s*{POSITION}(?:,{POSITION})?)(?:\s+|\Z)"


@cython.final
cdef class KeyFields:
    def __init__(self, str options not None, bytes separator not None=b"\t"):
        """Parses the options of KeyFieldBasedComparator and KeyFieldBasedPartitioner, such as "-k1,1 -k2,2nr"."""
        if not separator:
            raise JobError("the separator of key fields cannot be empty")
        self.options, self.separator = options, separator
        self.mark, self.mark_size = separator, len(separator)
        keys, global_flags = parse(options)
        self.has_keys = bool(keys)
        self.storage = Buffer()
        cdef FieldSpan span
        for first_field, first_byte, last_field, last_byte, flags in keys or [(1, 1, 0, 0, "")]:
            flags = flags or global_flags
            span = FieldSpan(first_field, first_byte, last_field, last_byte, "n" in flags, "r" in flags)
            append_foreign(self.storage, &span, sizeof(FieldSpan))
        self.spans, self.count = <const FieldSpan*>self.storage.data, self.storage.size // sizeof(FieldSpan)

    def __reduce__(self):
        return KeyFields, (self.options, self.separator)

    cdef size_t locate(
        self, const FieldSpan* span, const uint8_t* key, size_t size, const uint8_t** start
    ) noexcept nogil:
        cdef size_t first = field_start(self, span.first_field, key, size) + span.first_byte - 1, stop = size
        if span.last_byte:
            stop = min(field_start(self, span.last_field, key, size) + span.last_byte, size)
        elif span.last_field:
            stop = find_separator(key, key + size, self.mark, self.mark_size, span.last_field) - key
        start[0] = key + min(first, size)
        return stop - first if first < stop else 0


cdef inline size_t field_start(KeyFields fields, size_t number, const uint8_t* key, size_t size) noexcept nogil:
    """Returns the offset of a field, which is past the key's end if there is no such field."""
    if number == 1:
        return 0
    return find_separator(key, key + size, fields.mark, fields.mark_size, number - 1) - key + fields.mark_size


cdef tuple parse(str options):
    keys, global_flags, rest = [], "", options.strip()
    while rest:
        match = re.match(OPTION, rest)
        if not match:
            raise JobError(f"{rest.split()[0]!r} is not a key-field option; write -n, -r or -kF[.C][nr][,F[.C][nr]]")
        rest = rest[match.end():]
        if match[1]:
            global_flags += match[1]
            continue
        if 0 in [int(number) for number in match.group(2, 3, 5) if number]:
            raise JobError(f"{match[0].strip()!r}: key fields and their bytes are counted from 1")
        flags = match[4] + (match[7] or "")
        keys.append((int(match[2]), int(match[3] or 1), int(match[5] or 0), int(match[6] or 0), flags))
    return keys, global_flags


cdef const uint8_t* find_separator(
    const uint8_t* p, const uint8_t* end, const uint8_t* separator, size_t size, size_t nth
) noexcept nogil:
    while <size_t>(end - p) >= size:
        p = <const uint8_t*>memchr(p, separator[0], end - p - size + 1)
        if not p:
            break
        if size > 1 and memcmp(p, separator, size):
            p += 1
        elif nth == 1:
            return p
        else:
            nth -= 1
            p += size
    return end


cdef uint32_t string_hash(const uint8_t* utf8, size_t size) except? 0 nogil:
    cdef size_t i
    for i in range(size):
        if utf8[i] >= 0x80:
            return decoded_hash(utf8, size)
    return extend_hash(0, utf8, size)


cdef uint32_t decoded_hash(const uint8_t* utf8, size_t size) except? 0 with gil:
    cdef uint32_t code = 0, point
    cdef Py_UCS4 character
    for character in (<const char*>utf8)[:size].decode("utf-8", "replace"):
        point = <uint32_t>character
        if point > 0xFFFF:  # Java holds this as two UTF-16 units.
            code = 31 * code + 0xD800 + ((point - 0x10000) >> 10)
            point = 0xDC00 + (point & 0x3FF)
        code = 31 * code + point
    return code


cdef class TextPartitioner(Partitioner):
    """Partitions as Hadoop's HashPartitioner does."""

    cdef Py_ssize_t assign(self, const uint8_t* key, size_t size) except -1 nogil:
        return partition_for(extend_hash(1, key, size), self.partitions)


cdef class KeyFieldPartitioner(Partitioner):
    """Partitions as Hadoop's KeyFieldBasedPartitioner does."""

    def __init__(self, partitions, KeyFields fields not None):
        super().__init__(partitions)
        self.fields = fields

    def __reduce__(self):
        return KeyFieldPartitioner, (self.partitions, self.fields)

    cdef Py_ssize_t assign(self, const uint8_t* key, size_t size) except -1 nogil:
        if not self.fields.has_keys:
            return partition_for(string_hash(key, size), self.partitions)
        cdef uint32_t code = 0
        cdef const uint8_t* start
        cdef size_t i, length
        for i in range(self.fields.count):
            length = self.fields.locate(&self.fields.spans[i], key, size, &start)
            code = extend_hash(code, start, length)
        return partition_for(code, self.partitions)
