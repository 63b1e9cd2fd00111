"""The one table of the formats that a file's name can tell."""

from mrcore._io.codecs import Codec, codec_of_file
from mrcore._io.urls import without_query
from mrcore._tuples import NamedTuple

FORMATS_BY_SUFFIX = {"csv": "csv", "tsv": "tsv", "jsonl": "jsonl", "ndjson": "jsonl", "parquet": "parquet"}


class Suffixes(NamedTuple):
    format: str | None
    codec: Codec | None

    @property
    def name(self) -> str:
        """They are spelled as `format=` takes them, as in csv.gz."""
        return f"{self.format}{self.codec.suffix if self.codec else ''}"


def suffixes_of(path: str) -> Suffixes:
    """A bare `csv` is a file of that name, and has no suffix."""
    name, codec = without_query(path), codec_of_file(path)
    _, dot, suffix = (name.rpartition(".")[0] if codec else name).rpartition(".")
    return Suffixes(FORMATS_BY_SUFFIX.get(suffix.lower()) if dot else None, codec)
