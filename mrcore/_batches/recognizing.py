"""Telling columns from other inputs, without importing anything that only columns need."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mrcore._batches.sources import BatchInput


def is_arrow(source: object) -> bool:
    return hasattr(type(source), "__arrow_c_stream__") or hasattr(type(source), "__arrow_c_array__")


def is_numpy(source: object) -> bool:
    numpy = sys.modules.get("numpy")
    values = source.values() if isinstance(source, Mapping) else [source]
    return numpy is not None and any(isinstance(value, numpy.ndarray) for value in values)


def open_batches(source: Any, rest: Iterable[Any] = ()) -> BatchInput:
    """`source` is Arrow's or NumPy's. If it is Arrow's, the `rest` may follow it."""
    if is_arrow(source):
        from mrcore._batches.arrow_input import ArrowInput

        return ArrowInput(source, rest)
    from mrcore._batches.numpy_input import NumpyInput

    return NumpyInput(source)
