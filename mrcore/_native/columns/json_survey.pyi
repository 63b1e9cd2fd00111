from collections.abc import Sequence
from typing import final

from mrcore._native.columns.model import Field
from mrcore._native.sort.merge import Merge

@final
class JsonSurvey:
    def __init__(self, fields: Sequence[Field]) -> None: ...
    def step(self, rows: Merge) -> bool: ...
    def typed_fields(self) -> list[Field]: ...
