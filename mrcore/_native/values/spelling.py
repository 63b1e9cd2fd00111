"""JSON for the values that have no native form."""

import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from math import isfinite
from typing import Any


def as_json(value: Any) -> str:
    """Spells a value as the native writer would: decimals exactly, times as ISO text, NaN and infinities as null."""
    import json

    if isinstance(value, Mapping):
        return "{" + ",".join(f"{as_json(str(key))}:{as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(as_json, value)) + "]"
    if isinstance(value, Decimal):
        return str(value) if value.is_finite() else "null"
    if isinstance(value, int | float | None):
        return "null" if isinstance(value, float) and not isfinite(value) else json.dumps(value)
    if hasattr(value, "tolist") or hasattr(value, "__dataclass_fields__"):
        return as_json(value.tolist() if hasattr(value, "tolist") else fields_of(value))
    text = (
        value.isoformat() if isinstance(value, date | time) else value.decode() if isinstance(value, bytes) else value
    )
    return re.sub("[\ud800-\udfff]", lambda half: ascii(half[0])[1:-1], json.dumps(str(text), ensure_ascii=False))


def fields_of(instance: Any) -> dict[str, Any]:
    """Gives a dataclass's fields by name."""
    import dataclasses

    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
