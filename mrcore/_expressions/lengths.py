"""Lengths along an order: a frame's span, a session's gap and a join's tolerance."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from mrcore._formats.data_types import MAX_DIGITS, DataType
from mrcore._native.rows import comparable
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError, WrongArgument, abridged

if TYPE_CHECKING:
    from mrcore._native.rows.distances import Ruler

TIME_FAMILIES = (comparable.DATES, comparable.DATETIMES, comparable.ZONED_DATETIMES)


class Length(NamedTuple):
    keyword: str  # Messages call it this.
    amount: Decimal | None = None  # With none, distances are only compared with each other.
    is_time: bool = False  # The amount is in seconds.

    @classmethod
    def of(cls, keyword: str, given: Any, may_be_zero: bool = True) -> Length:
        """A float means the decimal that it spells."""
        if type(given).__module__ == "numpy":
            given = given.astype("m8[us]").item() if given.dtype.kind == "m" else given.item()
        if isinstance(given, timedelta):
            amount = comparable.seconds_in(given, comparable.DURATIONS)
        elif isinstance(given, int | float | Decimal) and not isinstance(given, bool):
            amount = Decimal(str(given))
        else:
            raise WrongArgument(f"`{keyword}` is a number or a timedelta, and not {abridged(given)}")
        if not amount.is_finite() or amount < 0 or not (amount or may_be_zero):
            least = "0 or more" if may_be_zero else "more than 0"
            raise WrongArgument(f"`{keyword}` must be finite and {least}, and not {abridged(given)}")
        if max(amount.adjusted() + 1, 0) + max(-int(amount.as_tuple().exponent), 0) > MAX_DIGITS:
            raise WrongArgument(f"`{keyword}` has more than the {MAX_DIGITS} digits that a number may have")
        return cls(f"`{keyword}`", amount, isinstance(given, timedelta))

    def require_one(self, order_by: Sequence[object]) -> None:
        if len(order_by) != 1:
            raise JobError(f"{self.keyword} is measured along one `order_by` column, and there are {len(order_by)}")

    def check(self, order: DataType) -> None:
        """Raises JobError if the order's type cannot be measured by this. The ruler checks values that have none."""
        holds = f"`order_by` column {order.field.name} holds {order.family}"
        is_time = order.family in TIME_FAMILIES or order.counts_time
        if order.has_own_order:
            raise JobError(f"{self.keyword} needs numbers or times, and {order.field.name} is ordered by categories")
        if order.family and not is_time and order.family != comparable.NUMBERS:
            raise JobError(f"{self.keyword} needs numbers or times, and the {holds}; give it a type")
        if order.family and self.amount is not None and is_time != self.is_time and not order.elapsed:
            wanted = "a timedelta (at the shell, 5s or 2d)" if is_time else "a number"
            raise JobError(f"{self.keyword} must be {wanted}, since the {holds}")

    def ruler(self, order: DataType) -> Ruler:
        from mrcore._native.rows.distances import Ruler

        amount, is_time = self.amount, self.is_time and not order.seconds_each
        if amount is None:
            return Ruler(self.keyword, None, False)
        if self.is_time:
            amount /= order.seconds_each or Decimal("1E-9")
        return Ruler(self.keyword, int(amount) if amount == int(amount) else amount, is_time)
