"""Durations, times of day and UUIDs as key fields. docs/keys.md draws them."""

from mrcore._native.keys.key_encoding cimport SPAN_SIZE, TAG_CLOCK, TAG_DURATION, TAG_UUID, TAG_ZONED_CLOCK, UUID_SIZE

import sys
from datetime import datetime, time, timedelta, timezone

cdef object SECONDS_BIAS = 1 << 47  # A timedelta has fewer seconds than this.
cdef object WIDEST_OFFSET = timedelta(days=1, seconds=-1)


cdef bytes rare_field(object value):
    if isinstance(value, timedelta):
        return span_field(TAG_DURATION, value)
    if isinstance(value, time):
        span = timedelta(0, 3600 * value.hour + 60 * value.minute + value.second, value.microsecond)
        offset = value.utcoffset()
        return span_field(TAG_CLOCK, span) if offset is None else span_field(TAG_ZONED_CLOCK, span - offset)
    if "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID):
        return (value.int | <object>TAG_UUID << 8 * UUID_SIZE).to_bytes(1 + UUID_SIZE)
    return None


cdef bytes span_field(object tag, object span):
    nanoseconds = 1000 * span.microseconds + getattr(span, "nanoseconds", 0)  # pandas' Timedelta has those.
    return (tag << 80 | 86400 * span.days + span.seconds + SECONDS_BIAS << 32 | nanoseconds).to_bytes(1 + SPAN_SIZE)


cdef object rare_value(uint8_t tag, bytes body):
    if tag == TAG_UUID:
        from uuid import UUID

        return UUID(bytes=body)
    try:
        span = timedelta(0, int.from_bytes(body[:6]) - SECONDS_BIAS, int.from_bytes(body[6:]) // 1000)
    except OverflowError:
        raise ValueError("these bytes are not an encoded key") from None
    if tag == TAG_DURATION:
        return span
    # Times of day are compared without wrapping at midnight, so one outside UTC's day needs another zone.
    offset = WIDEST_OFFSET * ((span.days < 0) - (span.days > 0)) if tag == TAG_ZONED_CLOCK else timedelta()
    if (span + offset).days:
        raise ValueError("these bytes are not an encoded key")
    return (datetime.min + (span + offset)).time().replace(tzinfo=timezone(offset) if tag == TAG_ZONED_CLOCK else None)
