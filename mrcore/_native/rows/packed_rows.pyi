from typing import final

from mrcore._native.rows.batch import Source

def pack_parcel(source: Source) -> tuple[bytes, str]: ...

@final
class ParcelSource(Source):
    def __init__(self, parcel: bytes, cause: str, width: int, first_number: int) -> None: ...
