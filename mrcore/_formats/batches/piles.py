"""Joining small frames of one type, since reading a frame costs as much as reading a few hundred of its rows."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from mrcore._tuples import NamedTuple

SMALL = 256  # A frame with more rows is read as it is.


class Piece(NamedTuple):
    """It is a copy of a frame, which the function that returned it can no longer change."""

    kind: Any  # Pieces can be joined if this is equal.
    parts: Any
    rows: int
    join: Callable[[Sequence[Piece]], Any]


def piece_of(frame: Any) -> Piece | None:
    """Returns None for a frame that is large, or of a sort that cannot be joined without changing its types."""
    if isinstance(frame, dict):
        return arrays_piece(tuple(frame), list(frame.values()), join_numpy)
    if len(frame) > SMALL:
        return None
    library = type(frame).__module__.partition(".")[0]
    if library == "pandas" and hasattr(frame, "_iter_column_arrays"):
        # The public way, by `dtypes` and `concat`, takes three times as long, and half as much again for a whole job.
        return arrays_piece(tuple(frame.columns.tolist()), list(frame._iter_column_arrays()), join_pandas)
    if library == "polars":
        return Piece((join_polars, frame.columns, frame.dtypes), frame.clone(), len(frame), join_polars)
    if library == "pyarrow" and hasattr(frame, "combine_chunks"):
        return Piece((join_arrow, frame.schema), frame, len(frame), join_arrow)
    return None


def arrays_piece(names: tuple[Any, ...], arrays: list[Any], join: Callable[[Sequence[Piece]], Any]) -> Piece | None:
    kinds, rows = [], len(arrays[0]) if arrays else 0
    for array in arrays:
        if getattr(array, "ndim", 0) != 1 or len(array) != rows or rows > SMALL or hasattr(array, "index"):
            return None
        kind = getattr(array, "dtype", None)
        if (letter := getattr(kind, "kind", None)) is None:
            return None
        # pyarrow finds the type of pandas' objects from their values, which for text does not depend on the others.
        if letter == "O" and join is join_pandas and kind == object and inferred(array) != "string":  # noqa: E721
            return None
        kinds.append((type(array), letter if letter in "US" else kind))
    return Piece((join, names, kinds), [array.copy() for array in arrays], rows, join) if arrays else None


def inferred(objects: Any) -> str:
    return str(sys.modules["pandas"].api.types.infer_dtype(objects))


def joined_arrays(pieces: Sequence[Piece]) -> list[Any]:
    numpy, columns = sys.modules["numpy"], []
    for arrays in zip(*(piece.parts for piece in pieces), strict=True):
        library = numpy.ma if hasattr(arrays[0], "mask") else numpy
        columns.append(getattr(arrays[0], "_concat_same_type", library.concatenate)(arrays))
    return columns


def join_numpy(pieces: Sequence[Piece]) -> Any:
    return dict(zip(pieces[0].kind[1], joined_arrays(pieces), strict=True))


def join_pandas(pieces: Sequence[Piece]) -> Any:
    frame = sys.modules["pandas"].DataFrame(dict(enumerate(joined_arrays(pieces))), copy=False)
    return frame.set_axis(list(pieces[0].kind[1]), axis=1)


def join_polars(pieces: Sequence[Piece]) -> Any:
    return sys.modules["polars"].concat([piece.parts for piece in pieces], rechunk=True)


def join_arrow(pieces: Sequence[Piece]) -> Any:
    return sys.modules["pyarrow"].concat_tables([piece.parts for piece in pieces]).combine_chunks()
