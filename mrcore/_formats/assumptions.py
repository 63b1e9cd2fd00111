"""What a plan has assumed of a column whose type was guessed, and whether more of its values bear that out."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._formats.inference import Evidence, Found, conclude
from mrcore._native.rows.inferring import MISSING_WORD, WORD, ZONED_TIME
from mrcore._tuples import NamedTuple

# A plan may depend on each of these aspects of a column.
TYPE, LEANING, SPELLING, SPELLING_OF_MISSING = "type", "leaning", "spelling", "spelling of missing values"
MARKS = "marks"

Aspects = Mapping[tuple[int, Name], Collection[str]]  # These are assumed of each Found's `column`.


class Check(NamedTuple):
    """The aspects of one column that a scan is to confirm."""

    guess: Found
    aspects: Collection[str]
    evidence: Evidence  # The guess was made from this.
    given: Conventions
    is_delimited: bool
    is_exact: bool  # The rows go to Python or to columns, where a number's width and places matter.
    is_repeatable: bool  # The input can be read again, if the guess proves wrong.

    @property
    def name(self) -> Name:
        return self.guess.column[1]

    def failure(self, evidence: Evidence, aspects: Collection[str]) -> str | None:
        """Returns None if the evidence bears out the guess, and otherwise says what to declare."""
        found = conclude(evidence, self.given, self.is_delimited)
        if self.guess.places is None:
            found = found._replace(places=None)
        if all(self._aspect(found, aspect) == self._aspect(self.guess, aspect) for aspect in aspects):
            return None
        kind = found.leaning or found.kind if LEANING in aspects else found.kind
        declared = {"fraction": "number", "typed": "text", "null": "text", "time": "text"}.get(kind, kind)
        cause = "the input cannot be read twice, and its first rows suggested another type"
        return f"{cause}; declare it with --type {self.name}:{declared}"

    def objection(self, evidence: Sequence[int]) -> str | None:
        """Stops a scan that cannot be repeated at the first value that does not fit, before anything has used it."""
        cause = self.failure(self.evidence.joined(Evidence(*evidence)), set(self.aspects) - {LEANING})
        return cause and f"is unlike the values before it: {cause}"

    def _aspect(self, found: Found, aspect: str) -> object:
        if aspect == SPELLING:
            return found.prints_the_same
        if aspect == SPELLING_OF_MISSING:
            return found.signs & MISSING_WORD
        if aspect == MARKS:
            return found.would_be_misread
        if aspect == LEANING:
            spelling = found.conventions, found.has_other_spellings, found.signs & WORD, found.units
            purity = found.may_be_clocks, found.may_be_timestamps, found.is_of_codes
            return found.leaning, found.typed_family, found.is_mixed, found.leaning and (spelling, purity)
        if found.kind == "typed" or (found.kind == "text" and not found.leaning):
            return found.kind == "typed", False, None
        if found.kind == "text":
            return False, found.drops_words, None if found.conventions == self.given else found.conventions
        is_any_number = found.kind in ("int", "fraction") and not (self.is_exact or self.is_repeatable)
        kind = "number" if is_any_number else found.kind
        return kind, found.is_loose, found.conventions, found.signs & ZONED_TIME, self.is_exact and found.value_type
