"""Quantiles and distinct counts, from values that come in order.

A group's records then have one more key field. Where it is 0, they hold the folds, among which is a count of each
ranked column's values. Those come first, so that a quantile's place is known before its values come. Where it is n, a
field with a value of the n-th ranked column follows, and the record holds how often that occurs, and the value.

Floats may instead come in bags. Such a record's key has None for its value, so it comes before the column's others. It
holds a count, and then the bytes of that many doubles in any order.
"""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, floor, isfinite
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.bits cimport int128_t
from mrcore._native.base.memory cimport Arena, Buffer, append, append_foreign
from mrcore._native.keys.key_encoding cimport TAG_NONE, read_field
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.folds cimport Ranker, State
from mrcore._native.rows.mapper cimport Collector
from mrcore._native.rows.partial_sort cimport sort_places
from mrcore._native.rows.row_layout cimport Layout, RowDecoder
from mrcore._native.rows.vectors cimport Columns
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport SAME_KEY, Record, value_of
from mrcore._native.values.arithmetic cimport ADD, DONE, MULTIPLY, SUBTRACT, as_double, calculate
from mrcore._native.values.cells cimport (
    BYTES,
    DECIMAL,
    FLOAT,
    INTEGER,
    NOTHING,
    POWERS_OF_TEN,
    Cell,
    set_exact,
    set_float,
)
from mrcore._native.values.py_values cimport to_cell, to_object

from decimal import Decimal
from itertools import zip_longest

cdef enum:
    STEP_RECORDS = 1 << 20  # After this many, Python gets a chance to stop the job.
    QUANTILE_PLACES = 18  # With no more than these, a quantile's place among 2**63 values fits 128 bits.

cdef struct Counts:
    uint64_t values, distinct, bagged

cdef struct Ranking:
    size_t fold
    int column
    Cell quantile  # It is None for a count of distinct values.
    double real_quantile
    uint64_t seen, total
    uint64_t missed  # It is not shown this many distinct values, or for a quantile this many before its place.
    uint64_t low_place  # The quantile lies from the value at this place to the next, by `fraction`.
    Cell fraction, low, high
    double real_fraction
    bint is_decimal
    void* bag  # This Buffer has all the group's bagged values.
    size_t next_bagged, bagged_stop  # Those between these places are in order, and have not been seen yet.
    bint has_place


@cython.final
cdef class Rankings(Ranker):
    cdef RowDecoder decoder
    cdef Buffer rankings
    cdef list bags
    cdef size_t count
    cdef Arena arena  # The latest group's results may borrow from it.

    def __init__(self, Layout layout not None, rankings, missed=()):
        """Each has the place of the fold that counts its values, its column's number, and a quantile or None.

        If there is only one group, each may have `missed` some of its values.
        """
        cdef Ranking ranking
        self.decoder, self.rankings, self.count = RowDecoder(layout), Buffer(), len(rankings)
        self.arena, self.bags = Arena(), []
        for (ranking.fold, ranking.column, quantile), ranking.missed in zip_longest(rankings, missed, fillvalue=0):
            exact = None if quantile is None else round(Decimal(str(quantile)), QUANTILE_PLACES)
            to_cell(None if exact is None else Decimal(f"{exact.normalize():f}"), &ranking.quantile, Arena())
            ranking.real_quantile, ranking.seen, ranking.has_place = quantile or 0, 0, False
            self.bags.append(bag := Buffer())
            ranking.bag, ranking.total = <void*>bag, 0
            append_foreign(self.rankings, &ranking, sizeof(Ranking))

    cdef int add(self, const Record* record, size_t place, bint is_new, const State* states) except -1 nogil:
        cdef Ranking* ranking
        cdef const Cell* value = self.decoder.values + 1
        cdef Cell column
        cdef size_t i
        self.decoder.decode(record, 2)
        if value.kind == NOTHING:
            return 0
        read_field(record.key + place, value_of(record), &column, self.decoder.arena)
        for i in range(self.count):
            ranking = <Ranking*>self.rankings.data + i
            if ranking.column != column.number:
                continue
            if ranking.quantile.kind == NOTHING:
                ranking.seen += is_new
                continue
            ranking.total = <uint64_t>states[ranking.fold].total.exact.number
            if value.kind == BYTES:
                append(<Buffer>ranking.bag, value.data, value.size)
                continue
            if not ranking.has_place:
                find_place(ranking, value.kind == DECIMAL)
            if ranking.next_bagged < ranking.bagged_stop:
                see_bagged(ranking, as_double(value))
            see(ranking, value, <uint64_t>self.decoder.values[0].number, is_new)
        return 0

    cdef int finish(self, Cell* folded) except -1 nogil:
        cdef Ranking* ranking
        cdef size_t i
        if self.arena.taken:
            self.arena.reset()
        for i in range(self.count):
            ranking = <Ranking*>self.rankings.data + i
            if ranking.quantile.kind == NOTHING:
                set_exact(folded + ranking.fold, INTEGER, ranking.seen + ranking.missed, 0)
            elif ranking.total:
                if not ranking.has_place:
                    find_place(ranking, False)
                see_bagged(ranking, INFINITY)
                interpolate(ranking, folded + ranking.fold, self.arena)
            else:
                folded[ranking.fold].kind = NOTHING
            ranking.seen = ranking.total = ranking.has_place = (<Buffer>ranking.bag).size = 0
        return 0


cdef inline void see(Ranking* ranking, const Cell* value, uint64_t count, bint is_new) noexcept nogil:
    """Equal values may be spelled differently, and the first spelling is the one that no combiner drops."""
    if is_new and ranking.seen <= ranking.low_place:
        ranking.low = value[0]
    if is_new and ranking.seen <= ranking.low_place + 1:
        ranking.high = value[0]
    ranking.seen += count


cdef void see_bagged(Ranking* ranking, double bound) noexcept nogil:
    """Takes the bagged values up to the bound, which may be NaN."""
    cdef const double* bag = <double*>(<Buffer>ranking.bag).data
    cdef Cell value
    while ranking.next_bagged < ranking.bagged_stop and not bag[ranking.next_bagged] > bound:
        set_float(&value, bag[ranking.next_bagged])
        see(ranking, &value, 1, True)
        ranking.next_bagged += 1


cdef void sort_bagged(Ranking* ranking) noexcept nogil:
    """Puts those bagged values in order that may be at the quantile's place, wherever the others fall among them."""
    cdef size_t count = (<Buffer>ranking.bag).size // sizeof(double)
    ranking.seen = ranking.next_bagged = ranking.low_place - min(ranking.total - count, ranking.low_place)
    ranking.bagged_stop = min(ranking.low_place + 2, count)
    sort_places(<double*>(<Buffer>ranking.bag).data, count, ranking.next_bagged, ranking.bagged_stop)


cdef void find_place(Ranking* ranking, bint is_decimal) noexcept nogil:
    """Other numbers than decimals take the place that NumPy finds, which is rounded."""
    cdef uint64_t last_place = ranking.total - 1
    cdef double real = last_place * ranking.real_quantile
    cdef int128_t place = ranking.quantile.number * last_place, unit = POWERS_OF_TEN[ranking.quantile.scale]
    ranking.is_decimal, ranking.real_fraction = is_decimal, real - floor(real)
    ranking.low_place = <uint64_t>(place // unit) if is_decimal else <uint64_t>real
    place = min(max(place - unit * ranking.low_place, <int128_t>0), unit)
    sort_bagged(ranking)
    ranking.low_place, ranking.has_place = ranking.low_place - ranking.missed, True
    set_exact(&ranking.fraction, DECIMAL, place, ranking.quantile.scale)
    if is_decimal:
        ranking.real_fraction = <double>place / <double>unit


cdef int interpolate(const Ranking* ranking, Cell* result, Arena arena) except -1 nogil:
    """Decimals give a decimal, with no more places than it needs. Other numbers give a float."""
    if not ranking.is_decimal or ranking.low.kind == FLOAT or ranking.high.kind == FLOAT:
        set_float(result, float_between(ranking) + 0.0)  # Which of the two zeros comes first is left to chance.
        return 0
    if not ranking.fraction.number:
        set_exact(result, DECIMAL, ranking.low.number, ranking.low.scale)
        return 0
    if (
        calculate(SUBTRACT, &ranking.high, &ranking.low, result) != DONE
        or calculate(MULTIPLY, result, &ranking.fraction, result) != DONE
        or calculate(ADD, result, &ranking.low, result) != DONE
    ):
        return set_long_decimal(ranking, result, arena)
    while result.scale > max(ranking.low.scale, ranking.high.scale) and not result.number % 10:
        result.number, result.scale = result.number // 10, result.scale - 1
    return 0


cdef double float_between(const Ranking* ranking) except? -1 nogil:
    """Gives what NumPy does, except where its arithmetic would overflow or round the values themselves."""
    cdef double low = as_double(&ranking.low), high = as_double(&ranking.high), fraction = ranking.real_fraction
    cdef bint is_ordinary = is_ordinary_float(&ranking.low, low) and is_ordinary_float(&ranking.high, high)
    if not is_ordinary:
        return rare_float_between(ranking, low, high)
    if not fraction or low == high:
        return low
    if ranking.real_quantile == 0.5:
        return (low + high) / 2
    return low + (high - low) * fraction if fraction < 0.5 else high - (high - low) * (1 - fraction)


cdef inline bint is_ordinary_float(const Cell* cell, double real) noexcept nogil:
    return fabs(real) <= DBL_MAX / 2 if cell.kind == FLOAT else fabs(real) < 2.0 ** 53


cdef double rare_float_between(const Ranking* ranking, double low, double high) except? -1 nogil:
    if not ranking.fraction.number:
        return low
    if ranking.fraction.number == POWERS_OF_TEN[ranking.fraction.scale]:
        return high
    if not (isfinite(low) and isfinite(high)):
        return low + high  # An infinity outweighs any number, and two that are opposed have nothing between them.
    with gil:
        return float(exactly_between(ranking))


cdef object exactly_between(const Ranking* ranking):
    from fractions import Fraction

    low, high = Fraction(to_object(&ranking.low)), Fraction(to_object(&ranking.high))
    return low + (high - low) * Fraction(to_object(&ranking.fraction))


cdef int set_long_decimal(const Ranking* ranking, Cell* result, Arena arena) except -1 with gil:
    """The result is exact even if it needs more digits than a cell has, and then it borrows from the arena."""
    value, places = exactly_between(ranking), <object>max(ranking.low.scale, ranking.high.scale)
    while (digits := value * 10**places).denominator > 1:
        places += 1
    return to_cell(Decimal(f"{digits}e-{places}"), result, arena)


@cython.final
cdef class RankedCounts:
    """Counts each ranked column's values in a piece of one group, whose keys have the column's number at `place`."""

    cdef Merge merge
    cdef RowDecoder decoder
    cdef size_t place, columns
    cdef Buffer counts  # Each column's number has its Counts here.

    def __init__(self, Merge merge not None, Layout layout not None, size_t place, size_t columns):
        self.merge, self.decoder, self.place, self.columns = merge, RowDecoder(layout), place, columns + 1
        self.counts = Buffer()
        self.counts.extend(bytes(<object>(self.columns * sizeof(Counts))))

    def step(self):
        """Returns False once it has ended."""
        cdef Counts* counts
        cdef const Record* record
        cdef const uint8_t* field
        cdef bint more = True
        cdef Cell column
        with nogil:
            for _ in range(STEP_RECORDS):
                if not (more := self.merge.advance()):
                    break
                record = self.merge.record
                field = read_field(record.key + self.place, value_of(record), &column, self.decoder.arena)
                if column.number:
                    self.decoder.decode(record, 2)
                if column.number and self.decoder.values[1].kind != NOTHING:
                    counts = <Counts*>self.counts.data + <size_t>column.number
                    counts.values += <uint64_t>self.decoder.values[0].number
                    counts.distinct += self.merge.key_offset != SAME_KEY
                    counts.bagged += <uint64_t>self.decoder.values[0].number if field[0] == TAG_NONE else 0
        return more

    def totals(self):
        """Returns the counts of all values, of distinct ones and of bagged ones, by the columns' numbers."""
        counts = [(<uint64_t*>self.counts.data)[i] for i in range(3 * self.columns)]
        return counts[::3], counts[1::3], counts[2::3]


@cython.final
cdef class SeveralCollectors(Collector):
    """Makes a record of each row in each collector. Their keys follow one another, and so do their values."""

    cdef list collectors
    cdef Buffer pointers

    def __init__(self, collectors):
        cdef void* pointer
        self.collectors, self.pointers, self.takes_vectors = list(collectors), Buffer(), True
        for collector in self.collectors:
            pointer = <void*><Collector?>collector
            append_foreign(self.pointers, &pointer, sizeof(pointer))

    def begin(self, input_number, sample):
        for collector in self.collectors:
            collector.begin(input_number, sample)

    def finish(self):
        for collector in self.collectors:
            collector.finish()

    cdef int collect(self, Batch batch, Cell** keys, Cell** values) except -1 nogil:
        cdef void** collectors = <void**>self.pointers.data
        cdef size_t i
        for i in range(self.pointers.size // sizeof(void*)):
            (<Collector>collectors[i]).collect(batch, keys, values)
            keys += (<Collector>collectors[i]).layout.key_fields
            values += (<Collector>collectors[i]).layout.values
        return 0

    cdef int collect_vectors(self, Batch batch, Columns keys, Columns values) except -1 nogil:
        cdef void** collectors = <void**>self.pointers.data
        cdef size_t i
        for i in range(self.pointers.size // sizeof(void*)):
            (<Collector>collectors[i]).collect_vectors(batch, keys, values)
            keys = columns_from(keys, (<Collector>collectors[i]).layout.key_fields)
            values = columns_from(values, (<Collector>collectors[i]).layout.values)
        return 0


cdef inline Columns columns_from(Columns columns, size_t start) noexcept nogil:
    return Columns(columns.cells + start, columns.vectors + start)
