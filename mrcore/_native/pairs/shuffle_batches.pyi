from typing import Any, final

from mrcore._native.base.memory import Buffer
from mrcore._native.pairs.shuffle_codec import RawCodec
from mrcore._native.rows.mapper import Collector
from mrcore._native.rows.sinks import Sink
from mrcore._native.sort.merge import Merge

@final
class PairCollector(Collector):
    def __init__(self, scalar_key: bool, scalar_value: bool, *collector: Any) -> None: ...

@final
class RawCollector(Collector):
    def __init__(self, group_fields: int, *collector: Any) -> None: ...

@final
class PairRows:
    def __init__(self, merge: Merge, codec: RawCodec, sink: Sink, has_values: bool) -> None: ...
    def fill(self, out: Buffer, limit: int) -> bool: ...
