"""Hadoop's files and partitions, with no JVM."""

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
