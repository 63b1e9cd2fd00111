from collections.abc import Sequence
from typing import final

from mrcore._native.rows.sinks import Sink

def java_float(real: float, single: bool = False) -> str: ...

@final
class KeyValueSink(Sink):
    def __init__(self, escapes: bool, types: Sequence[str] = (), is_raw: bool = False) -> None: ...

@final
class JsonSink(Sink):
    def __init__(self, key_fields: int, key_is_list: bool, value_is_list: bool) -> None: ...
