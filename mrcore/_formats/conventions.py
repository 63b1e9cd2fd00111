"""How an input is written, as far as the user has said."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from mrcore._tuples import NamedTuple
from mrcore.errors import JobError, WrongArgument, abridged

if TYPE_CHECKING:
    from mrcore._native.values.zones import Zone

NO_QUOTE = "none"


class Conventions(NamedTuple):
    """A format adds what it was given and what it has found out. Each field is a keyword of `run` too."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None  # or NO_QUOTE
    escape: str | None = None  # or NO_QUOTE
    header: bool | None = None
    footer: int | None = None
    comment: str | None = None
    trim: bool | None = None
    ragged: bool = False
    null: tuple[str, ...] = ()
    decimal_mark: str | None = None
    date_order: str | None = None
    date_format: str | None = None
    time_zone: str | None = None
    types: tuple[tuple[Any, Any], ...] = ()  # Each has a name and a Column, for whichever input has that name.

    def checked(self) -> Conventions:
        for name in ("encoding", "delimiter", "quote", "escape", "comment", "date_format", "time_zone"):
            if not isinstance(getattr(self, name), str | None):
                raise WrongArgument(f"`{name}` is a str, and not {abridged(getattr(self, name))}")
        if self.header not in (True, False, None):
            shown = abridged(self.header)
            raise WrongArgument(f"`header` is True, False or None, and not {shown}; titles are passed over")
        if self.footer is not None and (type(self.footer) is not int or self.footer < 0):
            raise WrongArgument(f"`footer` is a number of rows, and not {abridged(self.footer)}")
        if self.decimal_mark not in (None, ".", ","):
            raise JobError(f"a decimal mark is . or , and not {self.decimal_mark!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise JobError(f"a date order is dmy or mdy, and not {self.date_order!r}")
        if self.date_format is not None:
            check_date_format(self.date_format)
        if self.time_zone is not None:
            self.zones()
        return self._replace(null=null_words(self.null))

    def zones(self) -> tuple[Zone, Zone]:
        """Returns the time zone's offsets by its own clock, and by UTC."""
        from mrcore._formats.zones import zone_named

        local, universal = (zone_named(str(self.time_zone), is_local) for is_local in (True, False))
        if not (local and universal):
            raise JobError(f"{self.time_zone!r} is not a time zone; name one such as Europe/Oslo, UTC or +02:00")
        return local, universal

    def second_zone(self) -> Zone | None:
        """Returns the offsets by which a local time that occurs twice is the second, unless the user has chosen."""
        from mrcore._formats.zones import FIRST, SECOND, zone_named

        name = str(self.time_zone)
        return None if name.endswith((FIRST, SECOND)) else zone_named(name + SECOND, True)


def null_words(given: str | Iterable[str] | None) -> tuple[str, ...]:
    words = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else (given,)
    if given is None:
        return ()
    if not all(isinstance(word, str) and "\0" not in word for word in words):
        raise WrongArgument(f"`null` is a list of words such as ['?', '-999'], and not {abridged(given)}")
    return tuple(map(str, words))


def check_date_format(format: str) -> None:
    """Refuses a format with which strptime cannot read back what strftime writes."""
    import re
    from datetime import UTC, datetime

    try:
        if format not in ("epoch", "epoch-ms"):
            if "%" not in format or "\0" in format:
                raise ValueError("it has no directive")
            datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(format), format)
    except (ValueError, TypeError, re.error) as error:
        known = "epoch, epoch-ms or one of strptime's, such as %d/%m/%Y %H:%M"
        raise JobError(f"a date format is {known}, and not {abridged(format)} ({error})") from None
