"""How the rows of one input of a stage become records."""

from mrcore._expressions.binding import value_in
from mrcore._expressions.syntax import Expression, Expressions, constant, signature
from mrcore._native.rows.row_layout import Layout
from mrcore._tuples import NamedTuple


class Records(NamedTuple):
    keys: Expressions
    group_fields: int  # This many of the keys are the natural key.
    values: Expressions
    folded: int = 0  # This many of the values are the inputs of folds.
    ranked: Expressions = ()  # Each of these makes a record of its own: see rankings.pyx.
    # The map side gathers statistics of the first values, each perhaps in detail, and of the first keys.
    surveyed_values: tuple[bool, ...] = ()
    surveyed_keys: int = 0
    is_ordered: bool = False  # Each input's rows must be in the order of the keys.
    is_bare: bool = False  # The one value is bytes, which a record holds with no tag and no size.

    @property
    def varying_keys(self) -> list[Expression]:
        """The keys, without those that only mark a kind of record."""
        return [key for key in self.keys if key._operator != "constant"]

    def all_keys(self) -> list[Expression]:
        """Lists the key fields of a row's record, and then those of each of its ranked records."""
        natural = self.keys[: self.group_fields]
        return [*self.keys, *(key for n, one in enumerate(self.ranked, 1) for key in [*natural, constant(n), one])]

    def all_values(self) -> list[Expression]:
        return [*self.values, *(value for one in self.ranked for value in [constant(1), one])]

    def fields_of_values(self) -> list[int]:
        """A value that is also a key field is restored from that. The others have -1."""
        fields = {signature(value_in(key)): field for field, key in reversed(list(enumerate(self.keys)))}
        return [-1] * self.folded + [fields.get(signature(value), -1) for value in self.values[self.folded :]]

    def layout(self, prefix_size: int) -> Layout:
        return Layout(prefix_size, [key._descending for key in self.keys], self.group_fields, self.fields_of_values())

    def order_layout(self) -> Layout:
        return Layout(0, [key._descending for key in self.keys], 0, [])

    def ranked_layout(self, prefix_size: int) -> Layout:
        descending = [key._descending for key in self.keys[: self.group_fields]]
        return Layout(prefix_size, [*descending, False, False], self.group_fields, [-1, self.group_fields + 1])
