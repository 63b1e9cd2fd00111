"""Turning expressions into the native nodes that one task evaluates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mrcore._formats.base import Schema
from mrcore._formats.columns import Name
from mrcore._jobs.plan.expressions import Expression, col, signature
from mrcore._native.rows.casing import ChangeCase
from mrcore._native.rows.casting import Cast
from mrcore._native.rows.expressions import Constant, Day, InputColumn, Node, Presence
from mrcore._native.rows.predicates import COMPARISONS, Comparison, Logic, Membership
from mrcore._native.rows.trial_numbers import TrialNumbers

# Truth tables: bit 2 * left + right is the result. One operand stands for both.
TRUTH_TABLES = {"&": 0b1000, "|": 0b1110, "~": 0b0001, "truth": 0b1000}


class NodeBuilder:
    """For a source whose columns are `names`. An expression that occurs twice gets one node."""

    def __init__(self, schema: Schema, names: Sequence[Name]) -> None:
        self._schema, self._names = schema, {name: place for place, name in enumerate(names)}
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def columns(self) -> list[Node]:
        return self.build_all([col(name) for name in self._names])

    def build_all(self, expressions: Sequence[Expression]) -> list[Node]:
        return [self.build(expression) for expression in expressions]

    def build(self, expression: Expression) -> Node:
        if (key := signature(expression)) not in self._nodes:
            self._nodes[key] = self._make(expression)
        return self._nodes[key]

    def condition(self, expression: Expression) -> Node:
        """Anything that may not be True or False is checked to be."""
        is_truth = expression._operator in {*COMPARISONS, *TRUTH_TABLES, "in"}
        return self.build(expression if is_truth else expression._then("truth"))

    def _make(self, expression: Expression) -> Node:
        operator, detail = expression._operator, expression._detail
        operands = self.build_all(expression._operands)
        label = operands[0].label if operands else f"column {detail}"
        match operator:
            case "column":
                return self._column(label, detail)
            case "constant":
                return Constant(repr(detail), detail)
            case "cast":
                return Cast(label, operands[0], detail, self._schema.conventions)
            case "upper" | "lower":
                return ChangeCase(label, operands[0], operator == "upper")
            case "day":
                return Day(label, operands[0])
            case "presence":
                return Presence(label, operands[0])
            case "trial" | "sample":
                return TrialNumbers(label, operands[0], self._schema.conventions, operator == "sample")
            case "in":
                return Membership(label, operands[0], detail, self._is_mixed(expression))
            case "&" | "|" | "~" | "truth":
                return Logic(label, TRUTH_TABLES[operator], operands[0], operands[-1])
            case _:
                return Comparison(label, operator, operands[0], operands[1], self._is_mixed(expression))

    def _column(self, label: str, name: Name) -> Node:
        node = InputColumn(label, self._names[name])
        column = self._schema.columns.get(name)
        if column is None:
            return node
        is_as_read = self._schema.is_text and column.type is str and not column.required and column.default is None
        return node if is_as_read else Cast(label, node, column, self._schema.conventions)

    def _is_mixed(self, comparison: Expression) -> bool:
        """Whether values of different types are expected here, and so are simply unequal."""
        for operand in comparison._operands:
            if operand._operator in ("column", "cast"):
                column = operand._detail if operand._operator == "cast" else self._schema.columns.get(operand._detail)
                if column.type == int | str if column else self._schema.has_objects:
                    return True
        return False
