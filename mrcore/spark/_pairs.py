"""Replacements for PySpark's sorting shuffles. They have PySpark's names, so that a call changes little."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import ExternalSort, SortedRuns
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.keys.py_keys import desc, encode_key
from mrcore._native.pairs.shuffle_codec import PairCodec
from mrcore._native.sort.py_cursors import Cursor
from mrcore._native.sort.sort_buffer import Sorter
from mrcore._native.values.pickling import dump_with_code
from mrcore._tuples import NamedTuple
from mrcore.spark._cluster import Rdd, each_partition, exchange, task_memory
from mrcore.spark._transport import Scratch, receive, send

KeyValue = tuple[Any, Any]
KeyFunction = Callable[[Any], Any]
Memory = int | str | None

BATCH_PAIRS = 1000  # One pickle holds a class's code once for this many.


def repartitionAndSortWithinPartitions(
    rdd: Rdd,
    numPartitions: int | None = None,
    partitionFunc: Callable[[Any], int] | None = None,
    ascending: bool = True,
    keyfunc: KeyFunction | None = None,
    *,
    memory: Memory = None,
) -> Rdd:
    """As the RDD's own method: the same partitions, order and `partitioner`, and as lazy.

    Equal keys keep the order they had in `rdd`. `memory` is each task's budget, by default spark.python.worker.memory.
    A partition with a key that `mrcore.encode_key` refuses is sorted by PySpark's own sorter.
    """
    sorting = PairSorting(by_key(keyfunc), ascending, scratch_for(rdd, memory))
    return shuffled(rdd, partitioner_for(rdd, numPartitions, partitionFunc), sorting)


def sortByKey(
    rdd: Rdd,
    ascending: bool = True,
    numPartitions: int | None = None,
    keyfunc: KeyFunction | None = None,
    *,
    memory: Memory = None,
) -> Rdd:
    """As the RDD's own method, which counts and samples `rdd` here to choose the ranges.

    The rest is as for `repartitionAndSortWithinPartitions`.
    """
    sorting = PairSorting(by_key(keyfunc), ascending, scratch_for(rdd, memory))
    own = rdd.sortByKey(ascending, numPartitions, keyfunc or (lambda key: key))
    if own is rdd:  # It is empty.
        return rdd
    if own.getNumPartitions() == 1:
        return each_partition(rdd.coalesce(1) if rdd.getNumPartitions() > 1 else rdd, sorting.in_place, True)
    return shuffled(rdd, own.partitioner, sorting)


def reduceSortedGroups(
    rdd: Rdd,
    reduce: Callable[[Any, Iterator[Any]], Iterable[Any]],
    order: KeyFunction | None = None,
    numPartitions: int | None = None,
    partitionFunc: Callable[[Any], int] | None = None,
    *,
    memory: Memory = None,
) -> Rdd:
    """A secondary sort: an RDD of all that `reduce(key, values)` yields, for each key of an RDD of pairs.

    `values` is lazy, so a group may be larger than memory. It ascends by `order(value)`, or by the values themselves.
    Keys are placed as by `partitionBy`, and ascend within a partition. The rest is as for
    `repartitionAndSortWithinPartitions`.
    """

    def reduce_groups(pairs: Iterator[KeyValue]) -> Iterator[Any]:
        for key, group in groupby(pairs, itemgetter(0)):
            yield from reduce(key, map(itemgetter(1), group))

    sort_key: KeyFunction = tuple if order is None else lambda pair: (pair[0], order(pair[1]))
    sorting = PairSorting(sort_key, True, scratch_for(rdd, memory))
    return shuffled(rdd, partitioner_for(rdd, numPartitions, partitionFunc), sorting).mapPartitions(reduce_groups)


def by_key(keyfunc: KeyFunction | None) -> KeyFunction:
    return itemgetter(0) if keyfunc is None else lambda pair: keyfunc(pair[0])


def scratch_for(rdd: Rdd, memory: Memory) -> Scratch:
    return Scratch(Budget(task_memory(rdd.context, memory)).total)


def partitioner_for(rdd: Rdd, partitions: int | None, function: Callable[[Any], int] | None) -> Any:
    """Returns PySpark's own, with its defaults. The RDD that it comes from is never computed."""
    return (rdd.partitionBy(partitions) if function is None else rdd.partitionBy(partitions, function)).partitioner


def shuffled(rdd: Rdd, partitioner: Any, sorting: PairSorting) -> Rdd:
    if rdd.partitioner == partitioner:
        return each_partition(rdd, sorting.in_place, True)
    partitions, place = partitioner.numPartitions, partitioner.partitionFunc
    moved = exchange(rdd, lambda number, pairs: sorting.scatter(number, pairs, partitions, place), partitions, place)
    moved.partitioner = partitioner
    return each_partition(moved, sorting.gather, True)


class PairSorting(NamedTuple):
    """The tasks. In partition p, a pair is the value of a record with the key (2p + 1, its sort key).

    Pairs that cannot go singly are pickled in batches under (2p,), so a partition's first record tells if it has any.
    """

    key: KeyFunction  # It is given a pair.
    ascending: bool
    scratch: Scratch

    def scatter(
        self, number: int, pairs: Iterator[KeyValue], count: int, place: KeyFunction
    ) -> Iterator[tuple[int, bytes]]:
        with self.scratch.sort() as sort:
            self._fill(pairs, count, place, sort.own_sorter())
            yield from send(number, sort.finish([encode_key(2 * partition) for partition in range(1, count)]))

    def gather(self, number: int, messages: Iterator[bytes]) -> Iterator[KeyValue]:
        with self.scratch.sort() as sort:
            yield from self._read(receive(messages, sort), sort)

    def in_place(self, number: int, pairs: Iterator[KeyValue]) -> Iterator[KeyValue]:
        with self.scratch.sort() as sort:
            self._fill(pairs, 1, lambda key: 0, sort.own_sorter())
            yield from self._read(sort.finish(), sort)

    def _fill(self, pairs: Iterator[KeyValue], count: int, place: KeyFunction, sorter: Sorter) -> None:
        add, sort_key, ascending = pair_codec().add, self.key, self.ascending
        batches: dict[int, list[KeyValue]] = {}
        held, is_plain = 0, None

        def add_batches() -> None:
            while batches:
                partition, batch = batches.popitem()
                add(sorter, (2 * partition,), dump_with_code(batch))

        for key, value in pairs:
            pair, partition = (key, value), place(key) % count
            if is_plain or (is_plain is None and (is_plain := pickles_by_name(pair))):
                order = sort_key(pair)
                try:
                    add(sorter, (2 * partition + 1, order if ascending else desc(order)), pair)
                    continue
                except (TypeError, ValueError):  # The key has no encoding.
                    pass
            batches.setdefault(partition, []).append(pair)
            if not (held := (held + 1) % BATCH_PAIRS):
                add_batches()
        add_batches()

    def _read(self, runs: SortedRuns, sort: ExternalSort) -> Iterator[KeyValue]:
        from pyspark.shuffle import ExternalSorter

        records: Cursor[KeyValue] = Cursor(runs.whole().open(), pair_codec(), sort.close, 0)
        values = map(itemgetter(1), records)
        first = next(values, None)
        if not isinstance(first, bytes):
            return chain([first] if first else [], values)
        batches = (pickle.loads(value) if isinstance(value, bytes) else [value] for value in chain([first], values))
        sorter: ExternalSorter[KeyValue] = ExternalSorter(sort.budget.foreign_sorter())
        return iter(sorter.sorted(chain.from_iterable(batches), key=self.key, reverse=not self.ascending))


def pair_codec() -> PairCodec:
    return PairCodec(Partitioner(1), 1, None)


def pickles_by_name(pair: KeyValue) -> bool:
    """A pair that does not holds a class from the driver's script, whose code would go with every record."""
    try:
        pickle.dumps(pair)
    except (pickle.PicklingError, AttributeError):
        return False
    return True
