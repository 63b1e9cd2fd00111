from mrcore._native.sinks import Sink

class VerbatimSink(Sink):
    def __init__(self, line_end: bytes) -> None: ...
