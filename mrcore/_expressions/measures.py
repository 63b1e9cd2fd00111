"""What an aggregate measures, over which rows, and the type that this gives."""

from collections.abc import Callable
from decimal import Decimal

from mrcore._expressions.lengths import Length
from mrcore._formats.data_types import DataType
from mrcore._native.columns.model import Field
from mrcore._tuples import NamedTuple

# An aggregate takes numbers, values that it compares, any values, or values of which it gives one as it was written.
NUMBERS, ORDERED, VALUES, WRITTEN = range(4)


class Frame(NamedTuple):
    """The rows of its group that an aggregate in a window takes for each row."""

    start: str = "group"  # It is "group", "ties", "rows" or "span".
    end: str = "group"  # It is "group", "ties" or "current".
    rows: int = 0
    span: Length | None = None

    @property
    def slides(self) -> bool:
        return self.start in ("rows", "span")


class Measure(NamedTuple):
    kind: str
    quantile: float | None = None
    frame: Frame = Frame()

    @property
    def takes(self) -> int:
        return KINDS[self.kind].takes

    @property
    def is_count(self) -> bool:
        return KINDS[self.kind].type is count_type

    @property
    def is_ranked(self) -> bool:
        """Whether it needs its values in order."""
        return self.kind in ("quantile", "n_unique")

    @property
    def title(self) -> str:
        """What the shell calls it."""
        return "median" if self.quantile == 0.5 else {"rows": "count", "n_unique": "distinct"}.get(self.kind, self.kind)

    def type(self, operand: DataType) -> DataType:
        return KINDS[self.kind].type(self, operand)


class Kind(NamedTuple):
    takes: int
    type: Callable[[Measure, DataType], DataType]


def places_in(number: Decimal) -> int:
    return max(-int(number.as_tuple().exponent), 0)


def count_type(measure: Measure, operand: DataType) -> DataType:
    return DataType.of(int)


def sum_type(measure: Measure, operand: DataType) -> DataType:
    if operand.values.format.startswith("tD"):
        return DataType(Field(operand.values.format), True)
    total = DataType.of(float if operand.number_kind == "float" else int)
    total = DataType.decimal(operand.places) if operand.number_kind == "decimal" else total
    return total._replace(is_exact=operand.is_exact and operand.number_kind is not None, elapsed=operand.elapsed)


def mean_type(measure: Measure, operand: DataType) -> DataType:
    """A quantile of decimals has the places of its fraction more than they have. A mean has as many as it needs."""
    total = sum_type(measure, operand)
    if total.number_kind != "decimal":
        return total._replace(field=DataType.of(float).field)
    if measure.quantile is None:
        return total._replace(is_exact=False)
    return total._replace(field=DataType.decimal(total.places + places_in(Decimal(repr(measure.quantile)))).field)


def spread_type(measure: Measure, operand: DataType) -> DataType:
    return DataType.of(float)._replace(elapsed=operand.elapsed if measure.kind == "std" else 0)


def picked_type(measure: Measure, operand: DataType) -> DataType:
    return operand.nullable()


KINDS = {
    **dict.fromkeys(["rows", "count", "n_unique"], Kind(VALUES, count_type)),
    **dict.fromkeys(["sum", "running_total"], Kind(NUMBERS, sum_type)),
    **dict.fromkeys(["mean", "quantile"], Kind(NUMBERS, mean_type)),
    **dict.fromkeys(["std", "var"], Kind(NUMBERS, spread_type)),
    **dict.fromkeys(["min", "max"], Kind(ORDERED, picked_type)),
    **dict.fromkeys(["first", "last"], Kind(WRITTEN, picked_type)),
}
