from collections.abc import Iterable
from typing import final

from mrcore._native.rows.sinks import Sink

@final
class JsonLinesSink(Sink):
    def __init__(self, names: Iterable[str]) -> None: ...
