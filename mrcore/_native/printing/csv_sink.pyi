from typing import final

from mrcore._native.rows.sinks import Sink

@final
class CsvSink(Sink):
    def __init__(self, delimiter: str, defuses: bool) -> None: ...
