"""Hadoop's files and partitions, with no JVM."""

from typing import TYPE_CHECKING

from mrcore._loading import lazy_names

if TYPE_CHECKING:
    from mrcore.hadoop._key_values import KeyValueText
    from mrcore.hadoop._outputs import KeyValueOutput, SequenceFileOutput, TsvOutput
    from mrcore.hadoop._partitioners import HashPartitioner, KeyFieldBasedPartitioner, TotalOrderPartitioner
    from mrcore.hadoop._records import Reader, Writer
    from mrcore.hadoop._sequence_file import SequenceFile
    from mrcore.hadoop._writables import Writable

__all__ = [
    "HashPartitioner",
    "KeyFieldBasedPartitioner",
    "KeyValueOutput",
    "KeyValueText",
    "Reader",
    "SequenceFile",
    "SequenceFileOutput",
    "TotalOrderPartitioner",
    "TsvOutput",
    "Writable",
    "Writer",
]

# Each is imported when first used: a job that merely lists SequenceFile among its formats should start quickly.
_MODULES = {
    "_key_values": "KeyValueText",
    "_outputs": "KeyValueOutput SequenceFileOutput TsvOutput",
    "_partitioners": "HashPartitioner KeyFieldBasedPartitioner TotalOrderPartitioner",
    "_records": "Reader Writer",
    "_sequence_file": "SequenceFile",
    "_writables": "Writable",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _MODULES)
