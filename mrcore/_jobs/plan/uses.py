"""What a column's type allows to be done with it."""

from collections.abc import Iterator, Sequence

from mrcore._formats.base import Table
from mrcore._jobs.plan.expressions import Expression
from mrcore._jobs.plan.step import Step

TAKE_ANY_TYPE = ("presence", "is null", "shift")
BY_VALUE = "goes by its values here, and not by the order of its categories"


def check_uses(step: Step, worked_on: Sequence[Expression], table: Table) -> list[str]:
    """Refuses keys and operands that have no order, such as lists. Returns warnings."""
    warnings = []
    for operator, name in uses_in([*worked_on, *([] if step.where is None else [step.where])], ""):
        column = table.type_of(name)
        if column.is_opaque and operator not in TAKE_ANY_TYPE:
            from mrcore._formats.batches.types import unsupported

            raise unsupported(column.field._replace(name=str(name)), " for a key or an expression")
        if operator in ("<", "<=", ">", ">=") and has_own_order(Expression("column", (), name, name), table):
            warnings.append(f"column {name}: {operator} {BY_VALUE}; use is_in")
    for aggregate in step.aggregates:
        if aggregate._kind in ("min", "max") and has_own_order(aggregate._operand, table):
            warnings.append(
                f"column {aggregate._operand._name}: {aggregate._kind} {BY_VALUE}; use order_by and first()"
            )
    return warnings


def uses_in(expressions: Sequence[Expression], operator: str) -> Iterator[tuple[str, str | int]]:
    """Yields each column with the operator that it is given to."""
    for expression in expressions:
        if expression._operator == "column":
            yield operator, expression._detail
        yield from uses_in(expression._operands, expression._operator)


def has_own_order(expression: Expression, table: Table) -> bool:
    categories = table.type_of(expression._detail).field.categories if expression._operator == "column" else None
    return bool(categories and categories.gives_order)


def in_own_order(key: Expression, table: Table) -> Expression:
    return key._then("category place", table.type_of(key._detail).field) if has_own_order(key, table) else key
