"""Output formats: how rows become the bytes of a part."""

from __future__ import annotations

from collections.abc import Sequence

from mrcore._formats.columns import Name
from mrcore._native.memory import Buffer
from mrcore._native.sinks import Sink, TextSink


class OutputFormat:
    """Tab-separated text, unless a subclass says otherwise. It is pickled if tasks run in other processes.

    A part is `header`, and then the chunks of any number of sinks in order, each passed through `encode`.
    """

    suffix = ""

    def header(self, names: Sequence[Name] | None) -> bytes:
        """`names` are those of the job's output columns, or None if only its Python reducer knows them."""
        return b""

    def sink(self, names: Sequence[Name] | None) -> Sink:
        return TextSink()

    def encode(self, chunk: Buffer) -> Buffer:
        """Called on the worker that made the chunk. It changes the buffer in place, and returns it."""
        return chunk
