"""How each column of a row group is built and encoded, so that it is written quickly and takes little room."""

from mrcore._formats.batches.shapes import shape_of
from mrcore._native.columns.model import Array, Field
from mrcore._native.columns.value_packing import packer_for

SAMPLE, SAMPLED_ROWS = 512, 1 << 17
FEWEST_ROWS = 8 * SAMPLE  # A smaller row group is not sampled.
WITHOUT_VIEWS = {"vu": "u", "vz": "z"}


def as_built(field: Field) -> Field:
    """Parquet stores views as any other text, which is quicker to build. The footer keeps the column's own type."""
    is_plain = field.format in WITHOUT_VIEWS and not field.extension
    return field._replace(format=WITHOUT_VIEWS[field.format]) if is_plain else field


def is_varied(field: Field, first: Array, is_all: bool) -> bool:
    """Tells whether a dictionary would cost a flat column time and save no space. It samples the `first` batch.

    Unless that `is_all` of the row group, the group is taken to be large.

    Among n values drawn from d, about n * n / 2d repeat one before. A dictionary pays if d is far below the rows, and
    small enough to stay in a cache.
    """
    rows = min(first.length, SAMPLED_ROWS) if is_all else SAMPLED_ROWS
    if rows < FEWEST_ROWS or first.length < SAMPLE or field.children or field.dictionary:
        return False
    if not (shape := shape_of(field)):
        return False
    return packer_for(shape, first).repeats_among(SAMPLE) * rows < 2 * SAMPLE * SAMPLE
