"""The types of a source's undeclared columns: guessed from its head, and settled once a scan has seen every value."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from mrcore._formats.assumptions import TYPE, Check
from mrcore._formats.base import Table
from mrcore._formats.columns import Name
from mrcore._formats.inference import NUMBER_KINDS, Evidence, Found, conclude, evidence_in, evidence_of
from mrcore._io.files import HEAD_SIZE
from mrcore._io.hidden import name_of
from mrcore._io.hive import levels_of
from mrcore._native.rows.inferring import RESPELLED, WORD
from mrcore.errors import InputError

PIPE_HEAD_SIZE = 1 << 20  # A wrong guess cannot be mended there, so more is looked at.


class WrongGuess(InputError):
    """The source now knows better than the plan. The message is for when the job cannot start again."""


class Guesses:
    def __init__(self, first: Table, paths: Sequence[str], is_repeatable: bool) -> None:
        self._first, self._paths, self._is_repeatable = first, paths, is_repeatable
        self._conventions = first.schema.conventions
        self._evidence: dict[Name, Evidence] = {}
        self._settled: set[Name] = set()
        self._has_read_head = False
        self._found: dict[tuple[Name, bool], Found] = {}

    def column(self, name: Name) -> tuple[int, Name]:
        return id(self), name

    def is_settled(self, name: Name) -> bool:
        return name in self._settled

    def found(self, name: Name, is_delimited: bool) -> Found:
        if (name, is_delimited) not in self._found:
            self._found[name, is_delimited] = self._concluded(name, is_delimited)
        return self._found[name, is_delimited]

    def _concluded(self, name: Name, is_delimited: bool) -> Found:
        is_level = name in self._first.schema.constants and name not in self._first.schema.absent
        if is_level and name not in self._evidence:
            self._read_levels(name)
        elif name not in self._evidence:
            self._read_head()
        found = conclude(self._evidence.get(name, Evidence()), self._conventions, is_delimited)
        if not (self._is_repeatable or name in self._settled):
            # A later value may have more places, or print otherwise than it was written.
            found = found._replace(places=None, signs=found.signs | (RESPELLED if found.prints_the_same else 0))
        return found._replace(column=self.column(name), takes_words=not is_level)

    def _read_levels(self, name: Name) -> None:
        """The folders' names have all the values of such a column."""
        from mrcore._formats.partitioned import level_named, place_among

        values = {level_named(levels, name) for levels in set(map(levels_of, self._paths))}
        evidence, texts = evidence_of(values, self._conventions, takes_words=False), set(filter(None, values))
        kind = conclude(evidence, self._conventions, True).kind
        meanings = map(Decimal if kind in NUMBER_KINDS else str.lower, (text.replace(",", ".") for text in texts))
        # Whoever made a folder each for 1.1 and 1.10 took them for text.
        is_text = kind in ("bool", *NUMBER_KINDS) and len(set(meanings)) < len(texts)
        parts = [path for path in self._paths if name_of(path).startswith("part-r-") and levels_of(path)]
        if parts and kind != "text" and not is_text:
            from mrcore._formats.text_levels import text_levels_of

            is_text = place_among(tuple((title, None) for title in text_levels_of(parts)), name) is not None
        if is_text:
            evidence = evidence._replace(signs=evidence.signs | WORD)
        self._evidence[name] = evidence
        self._settled.add(name)

    def _read_head(self) -> None:
        head = None if self._has_read_head else self._first.head(HEAD_SIZE if self._is_repeatable else PIPE_HEAD_SIZE)
        self._has_read_head = True
        if head:
            with head.split.open(head.names) as source:
                evidence, is_whole = evidence_in(source, self._conventions, self._first.schema.is_delimited)
            self._evidence = dict(zip(head.names, evidence, strict=True)) | self._evidence
            self._settled.update(head.names if is_whole and head.is_all and len(self._paths) == 1 else ())

    def check(self, name: Name, aspects: Collection[str], kinds: Collection[bool], is_exact: bool) -> Check | None:
        """Returns None if no later value can matter. `kinds` tells of each kind of file whether it is delimited."""
        found = self.found(name, any(kinds))
        is_sure = len(kinds) == 1 and (found.kind == "typed" or found.signs & WORD)
        unsure = set(aspects) - {TYPE} if is_sure else set(aspects)
        if name in self._settled or not unsure:
            return None
        evidence = self._evidence.get(name, Evidence())
        return Check(found, unsure, evidence, self._conventions, any(kinds), is_exact, self._is_repeatable)

    def settle(self, checks: Sequence[Check], evidence: Mapping[Name, Evidence]) -> str | None:
        """Takes what all the values have shown. Returns None unless a guess was wrong."""
        self._evidence.update(whole := {check.name: evidence.get(check.name, Evidence()) for check in checks})
        self._settled.update(whole)
        self._found.clear()
        for check in checks:
            if cause := check.failure(whole[check.name], check.aspects):
                return f"column {check.name}: {cause}"
        return None
