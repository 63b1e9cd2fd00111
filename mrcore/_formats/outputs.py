"""Output formats: how rows become the bytes of a part."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

from mrcore._io.codecs import Codec, Write, codec_named, in_order
from mrcore._native.base.memory import Buffer
from mrcore._native.rows.sinks import PackedSink, Sink, TextSink
from mrcore._tuples import NamedTuple

if TYPE_CHECKING:
    from mrcore._engine.budget import Budget
    from mrcore._formats.batches.output import OutputColumns
    from mrcore._io.writing import FileSeries
    from mrcore._native.columns.pass_through import PassThroughRows
    from mrcore._workers.pool import Items, Worker

MEMBER = 900_000  # This is one block of bzip2.


class Part(NamedTuple):
    """Names the file to which some output goes. With `partition_by`, its folders are named for the `values`."""

    number: int
    values: tuple[str | None, ...] = ()


class OutputFormat:
    """Tab-separated text, compressed if a codec is named. It is pickled if tasks run in other processes.

    Sinks turn rows into chunks side by side. A part's chunks then pass through `part`, in order.
    """

    form = ""  # Its rows are wanted in this form, if they are neither plain text nor as they are stored.
    takes_names = False  # It writes its columns' names, so those must be known before any row is.
    takes_columns = False  # It writes Arrow's types, and so keeps those of the input.
    has_quotes = False  # A line end between quotes ends no row.

    def __init__(self, codec: str | None = None) -> None:
        self.codec = None if codec is None else codec_named(codec)
        self.suffix = self.codec.suffix if self.codec else ""

    def bound(self, columns: OutputColumns) -> OutputFormat:
        """Returns the format that writes these columns. Only one that `takes_names` is told them."""
        return self

    def standalone(self) -> OutputFormat:
        """Returns the format for one file or stream, which has the codec's own framing where parts have Hadoop's."""
        format = copy(self)
        format.codec = self.codec and self.codec.standalone
        return format

    def defused_names(self) -> int:
        """Counts the names in its header that a spreadsheet would have run as formulas."""
        return 0

    def noting_kinds(self) -> OutputFormat | None:
        """For plain text, which has no types, returns a format whose sinks note each column's kinds of value."""
        return NotedText(self.codec) if type(self).sink is OutputFormat.sink else None

    def kinds_in(self, sink: Sink) -> Sequence[frozenset[str]]:
        """Lists what one of its sinks has noted of each column."""
        return ()

    def sink(self) -> Sink:
        return TextSink()

    def passed_through(self, rows: PassThroughRows, worker: Worker) -> Items:
        """Yields the output of rows that are packed columns. Only if it `takes_columns` are there any."""
        return worker.chunks(rows.fill)

    def threads(self, budget: Budget) -> int:
        """Counts the threads that `part` may use."""
        return budget.workers

    def overlapping(self, threads: int) -> AbstractContextManager[tuple[OutputFormat, Callable[[ExitStack], object]]]:
        """Gives a format whose `part` may leave work for later, and a function that closes its file after that work."""
        return nullcontext((self, ExitStack.close))

    @contextmanager
    def part(self, write: Write, threads: int = 1) -> Iterator[Write]:
        """Gives a function that takes one part's chunks, each of whole rows, and calls `write` with the part's bytes.

        Those bytes do not depend on where the chunks were cut.
        """
        if self.codec is None:
            yield write
        else:
            with compressed(self.codec, write, threads) as take:
                yield take

    def rolling(self, files: FileSeries, threads: int = 1) -> AbstractContextManager[Write]:
        """Does as `part`, but goes on in a new file whenever one would pass the limit of the `files`."""
        from mrcore._formats.rolling import rolling_text

        encode = self.headless().encoded
        return rolling_text(files, self.encoded(b""), encode, self.has_quotes, min(threads, self._most_encoders))

    @property
    def _most_encoders(self) -> int:
        return self.codec.most_compressors if self.codec else 1

    @property
    def can_roll(self) -> bool:
        """Whether `rolling` can cut its parts, as it can those whose rows are lines."""
        return self.takes_names or type(self).part is OutputFormat.part

    def headless(self) -> OutputFormat:
        """Returns the format for rows that go on from others in the same file."""
        return self

    def encoded(self, rows: bytes) -> bytes:
        """Returns the whole file that has just these rows."""
        with self.part((file := bytearray()).extend) as take:
            take(rows)
        return bytes(file)


class NotedText(OutputFormat):
    def __init__(self, codec: Codec | None) -> None:
        self.codec, self.suffix = codec, codec.suffix if codec else ""

    def sink(self) -> Sink:
        from mrcore._native.rows.kind_notes import KindNotes

        return KindNotes(TextSink())

    def kinds_in(self, sink: Any) -> Sequence[frozenset[str]]:
        return list(sink.found())


class Packed(OutputFormat):
    """Rows for the next stage, for Python or for batches of columns."""

    def sink(self) -> Sink:
        return PackedSink()


@contextmanager
def compressed(codec: Codec, write: Write, threads: int) -> Iterator[Write]:
    """Writes streams of a fixed raw size one after another, which lets several be compressed at once."""
    held = bytearray()

    def take(chunk: Buffer) -> None:
        view = memoryview(chunk)
        for start in range(0, len(view), MEMBER):
            held.extend(view[start : start + MEMBER])
            if len(held) > MEMBER:
                submit(partial(codec.compress, held[:MEMBER]))
                del held[:MEMBER]

    with in_order(write, min(threads, codec.most_compressors)) as submit:
        yield take
        submit(partial(codec.compress, held))
