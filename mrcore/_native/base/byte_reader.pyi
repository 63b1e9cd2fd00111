from typing import BinaryIO

from mrcore._native.base.memory import Buffer

class ByteReader:
    def __init__(self, name: str, source: int | BinaryIO | Buffer, start: int, size: int) -> None: ...
