from typing import final

@final
class Locale:
    def __new__(cls, name: str) -> Locale: ...
    @property
    def is_plain(self) -> bool: ...
