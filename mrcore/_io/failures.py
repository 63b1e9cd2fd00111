"""Saying which file a failure of the system is about."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from mrcore.errors import Error

CODES = [(PermissionError, errno.EACCES), (FileNotFoundError, errno.ENOENT)]


@contextmanager
def naming(name: str, action: str | None = None) -> Iterator[None]:
    """Gives an OSError this file name or, with an `action`, a message that begins with both."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        details = (f"{action} {name}: {cause}",) if action else (cause, name)
        raise OSError(error.errno, *details) from None


@contextmanager
def naming_url(url: str) -> Iterator[None]:
    """A store's package raises errors of its own kinds, often with no name or cause. This makes each a full OSError."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename and "://" in str(error.filename):
            raise
        code = getattr(error, "errno", None) or next(
            (code for kind, code in CODES if isinstance(error, kind)), errno.EIO
        )
        told = " ".join(str(error).split())[:300] or type(error).__name__
        if isinstance(error, PermissionError):
            told = f"access is denied ({told}); check the credentials and what they allow"
        elif isinstance(error, FileNotFoundError) and " " not in told:
            told = os.strerror(errno.ENOENT)
        raise OSError(code, told, url) from None
