"""Saying which file a failure of the system is about."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def naming(name: str, action: str | None = None) -> Iterator[None]:
    """Gives an OSError this file name or, with an `action`, a message that begins with both."""
    try:
        yield
    except OSError as error:
        details = (f"{action} {name}: {error.strerror}",) if action else (error.strerror, name)
        raise OSError(error.errno, *details) from None
