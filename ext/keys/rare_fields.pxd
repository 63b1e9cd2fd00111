# The key fields that no cell holds: durations, times of day and UUIDs. Both functions need the GIL.

from libc.stdint cimport uint8_t

# Returns the whole field, or None if the value is of another type.
cdef bytes rare_field(object value)
# `body` is what follows the tag, and must not be inverted.
cdef object rare_value(uint8_t tag, bytes body)
