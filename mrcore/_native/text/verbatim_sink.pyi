from mrcore._native.rows.sinks import Sink

class VerbatimSink(Sink):
    def __init__(self, line_end: bytes) -> None: ...
