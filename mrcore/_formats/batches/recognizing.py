"""Telling columns from other inputs, without importing anything that only columns need."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrcore._formats.batches.sources import BatchInput


def is_arrow(source: object) -> bool:
    return hasattr(type(source), "__arrow_c_stream__") or hasattr(type(source), "__arrow_c_array__")


def is_columns(source: object, may_be_uneven: bool = True) -> bool:
    """Whether it is a NumPy array, a dict of arrays or lists, or a pandas frame that is too old to speak Arrow."""
    numpy = sys.modules.get("numpy")
    values: list[Any] = list(source.values()) if isinstance(source, Mapping) else [source]
    if is_pandas(source) or (numpy is not None and any(isinstance(value, numpy.ndarray) for value in values)):
        return True
    if not (isinstance(source, Mapping) and values and all(isinstance(name, str) for name in source)):
        return False
    are_series = all(isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1 for value in values)
    return are_series and (may_be_uneven or len(set(map(len, values))) == 1)


def is_pandas(source: object) -> bool:
    return hasattr(source, "columns") and hasattr(source, "items") and not isinstance(source, Mapping)


def open_batches(source: Any, rest: Iterable[Any] = ()) -> BatchInput:
    """`source` is Arrow's, pandas' or NumPy's. If it speaks Arrow, the `rest` may follow it."""
    from importlib.util import find_spec

    if is_pandas(source) and hasattr(source, "iloc") and not rest and find_spec("pyarrow"):
        from mrcore._formats.batches.pandas_input import PandasInput

        return PandasInput(source)
    if is_arrow(source):
        from mrcore._formats.batches.arrow_input import ArrowInput

        return ArrowInput(source, rest)
    from mrcore._formats.batches.numpy_input import NumpyInput

    return NumpyInput(dict(source.items()) if is_pandas(source) else source)
