"""The options of one run of a job."""

import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from mrcore._expressions.operators import type_of
from mrcore._expressions.syntax import Expression
from mrcore._formats.columns import declare, typed
from mrcore._formats.conventions import NO_QUOTE, Conventions
from mrcore._io.files import Path
from mrcore._native.keys.partitioning import MAX_PARTITIONS, Partitioner
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError, WrongArgument, abridged

PARTITIONERS = "one from mrcore.hadoop, such as HashPartitioner(); a function of the key is for Shuffle(partitioner=)"


class RunOptions(TypedDict, total=False):
    """The keywords, which `Job.run` describes."""

    reducers: int
    total_order: bool
    partitioner: Callable[[int], Partitioner] | None
    memory: int | str | None
    threads: int | None
    tmp: Path | None
    compress_spills: bool
    encoding: str | None
    delimiter: str | None
    quote: str | None
    escape: str | None
    header: bool | None
    footer: int | None
    comment: str | None
    trim: bool | None
    ragged: bool
    null: str | Iterable[str] | None
    decimal_mark: str | None
    date_order: str | None
    date_format: str | None
    time_zone: str | None
    types: Mapping[Any, Any] | None
    skip_bad_records: bool
    progress: bool
    spark: Any


class Options(NamedTuple):
    conventions: Conventions
    reducers: int = 1
    total_order: bool = False
    partitioner: Callable[[int], Partitioner] | None = None
    memory: int | str | None = None
    threads: int | None = None
    tmp: Path | None = None
    compress_spills: bool = False
    skip_bad_records: bool = False
    progress: bool = False
    spark: Any = None

    def make_partitioner(self) -> Partitioner:
        """Makes the last job's. A total order needs no partition prefix, since the sorted whole is cut afterwards."""
        if self.total_order or self.partitioner is None:
            return Partitioner(1 if self.total_order else self.reducers)
        try:
            if isinstance(partitioner := self.partitioner(self.reducers), Partitioner):
                return partitioner
        except (TypeError, AttributeError, LookupError):  # it is no function, or it wants a key
            pass
        raise WrongArgument(f"`partitioner` is {PARTITIONERS}")

    def check_keys(self, keys: Sequence[Expression]) -> None:
        """An encoded key does not tell 2.0 from 2, whose text Hadoop hashes differently."""
        for key in keys if getattr(self.partitioner, "hashes_text", False) else ():
            if type_of(key).number_kind in ("float", "decimal"):
                cause = f"the partitioner hashes text, and the key {key._name} has fractions"
                raise JobError(f"{cause}; take it as text with --type COLUMN:text")


def checked(keywords: Mapping[str, Any]) -> Options:
    given = dict(keywords)
    for name in given.keys() - RunOptions.__annotations__.keys():
        hint = "give it to the job's Csv()" if name == "columns" else None
        raise WrongArgument(
            f"a job has no option {name!r}; {hint or 'it has ' + ', '.join(RunOptions.__annotations__)}"
        )
    given |= {name: NO_QUOTE for name in ("quote", "escape") if given.get(name, "") is None}
    if not isinstance(types := given.pop("types", None) or {}, Mapping):
        raise WrongArgument(f"`types` is a dict of names and types here; give {abridged(types)} to the job's Csv()")
    given["types"] = tuple(typed(declare(types)).items())
    reading = {name: given.pop(name) for name in Conventions._fields if name in given}
    options = Options(Conventions(**reading).checked(), **given)
    for name, count in [("reducers", options.reducers), ("threads", 1 if options.threads is None else options.threads)]:
        try:
            operator.index(count)
        except TypeError:
            raise WrongArgument(f"`{name}` is a whole number, and not {abridged(count)}") from None
    if not isinstance(options.tmp, str | os.PathLike | None):
        raise WrongArgument(f"`tmp` is the path of a folder, and not {abridged(options.tmp)}")
    if not 1 <= options.reducers <= MAX_PARTITIONS:
        raise JobError(f"the number of reducers must be from 1 to {MAX_PARTITIONS}, not {options.reducers}")
    if options.total_order and options.partitioner:
        raise JobError("a total order partitions by range, so it takes no partitioner")
    options.make_partitioner()
    return options
