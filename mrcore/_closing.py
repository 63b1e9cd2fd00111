"""The base of the classes that can be closed."""

from abc import abstractmethod
from typing import Self


class Closing:
    """A `with` block closes it."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
