from typing import final

from mrcore._native.rows.sinks import Sink

@final
class VerbatimSink(Sink):
    def __init__(self, line_end: bytes) -> None: ...
