from typing import BinaryIO

from mrcore._native.memory import Buffer

class ByteReader:
    def __init__(self, name: str, source: int | BinaryIO | Buffer, start: int, size: int) -> None: ...
