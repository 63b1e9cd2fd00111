"""Count each user's sessions on one warm Spark cluster, in four ways that must all give the same rows.

python benchmarks/spark_sessions.py [--clicks N] [--runs N]
"""

import argparse
import shutil
import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path

import numpy as np
from pyspark.rdd import portable_hash
from pyspark.sql import Window, functions

import mrcore
import mrcore.spark

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/helpers"))
from spark_cluster import local_cluster

SESSION_GAP = 1800
PARTITIONS = 2
WARM_UP_CLICKS = 200_000


def write_clicks(path, count, seed=1):
    """user, time, page. A few users make most of the clicks, and all their names start alike."""
    chance = np.random.default_rng(seed)
    users = [f"account/eu-west/{number:09}" for number in chance.integers(10**9, size=500_000)]
    pages = [f"https://shop.example/{number:x}" for number in chance.integers(1 << 56, size=30_000)]
    with open(path, "w") as file:
        for start in range(0, count, 250_000):
            size = min(250_000, count - start)
            who = (len(users) ** chance.random(size)).astype(int) - 1
            when, where = chance.integers(1_700_000_000, 1_702_000_000, size), chance.integers(len(pages), size=size)
            clicks = zip(who.tolist(), when.tolist(), where.tolist(), strict=True)
            file.writelines(f"{users[user]}\t{second}\t{pages[page]}\n" for user, second, page in clicks)


def sessions(user, times):
    count, last = 0, -SESSION_GAP - 1
    for second in times:
        count += second - last > SESSION_GAP
        last = second
    yield user, count


def as_job(spark, clicks, output):
    format = mrcore.Csv(delimiter="\t", header=False, columns={"user": str, "time": int, "page": str})
    job = mrcore.Job(input=format, group_by="user", order_by="time", values="time", reduce=sessions)
    job.run(clicks, output, reducers=PARTITIONS, spark=spark)


def as_rdd(spark, clicks, output, shuffle=lambda rdd, *arguments: rdd.repartitionAndSortWithinPartitions(*arguments)):
    def parse(lines):
        for line in lines:
            user, second, _ = line.split("\t")
            yield (user, int(second)), None

    def reduce(pairs):
        for user, group in groupby(pairs, lambda pair: pair[0][0]):
            yield from (f"{user}\t{count}" for _, count in sessions(user, (key[1] for key, _ in group)))

    pairs = spark.sparkContext.textFile(clicks, PARTITIONS).mapPartitions(parse)
    shuffle(pairs, PARTITIONS, lambda key: portable_hash(key[0])).mapPartitions(reduce).saveAsTextFile(output)


def with_replacement(spark, clicks, output):
    as_rdd(spark, clicks, output, mrcore.spark.repartitionAndSortWithinPartitions)


def as_data_frame(spark, clicks, output):
    """No Python runs here: the reducer is rewritten as a window function."""
    frame = spark.read.csv(clicks, "user string, time long, page string", sep="\t").repartition(PARTITIONS, "user")
    gap = frame.time - functions.lag("time").over(Window.partitionBy("user").orderBy("time"))
    starts = frame.select("user", (gap.isNull() | (gap > SESSION_GAP)).cast("long").alias("starts"))
    starts.groupBy("user").sum("starts").write.csv(output, sep="\t")


WAYS = {
    "PySpark's repartitionAndSortWithinPartitions": as_rdd,
    "mrcore's replacement for it": with_replacement,
    "DataFrame, with a window function": as_data_frame,
    "mrcore job": as_job,
}


def measure(way, spark, clicks, output):
    """Seconds, and the rows."""
    start = time.perf_counter()
    way(spark, str(clicks), str(output))
    seconds = time.perf_counter() - start
    rows = sorted(line for part in output.glob("part-*") for line in part.read_text().splitlines())
    shutil.rmtree(output)
    return seconds, rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clicks", type=int, default=12_000_000)
    parser.add_argument("--runs", type=int, default=3, help="the best is reported")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, local_cluster(folder := Path(name)) as spark:
        write_clicks(folder / "few.tsv", WARM_UP_CLICKS)
        write_clicks(folder / "clicks.tsv", args.clicks)
        for way in WAYS.values():
            measure(way, spark, folder / "few.tsv", folder / "out")
        print(f"{args.clicks:,} clicks on {spark.sparkContext.master}, Spark {spark.version}, best of {args.runs}")
        baseline = expected = None
        for label, way in WAYS.items():
            times = []
            for _ in range(args.runs):
                seconds, rows = measure(way, spark, folder / "clicks.tsv", folder / "out")
                if rows != (expected := expected or rows):
                    sys.exit(f"{label} gave other rows")
                times.append(seconds)
            baseline = baseline or min(times)
            print(f"{label:<46}{min(times):>8.2f} s{baseline / min(times):>8.1f}x", flush=True)


if __name__ == "__main__":
    main()
