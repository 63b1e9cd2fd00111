"""Parquet files, through pyarrow, which is imported only when there is one."""

from typing import Any

from mrcore.errors import JobError

MAGIC = b"PAR1"


def pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise JobError("Parquet needs pyarrow; install it with: pip install 'mrcore[arrow]'") from None
    return pyarrow
