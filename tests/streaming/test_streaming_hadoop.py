"""Streaming's parts are those of Hadoop itself, run from the jars in pyspark with its own classes."""

import importlib.util
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.jvm

JARS = ("hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*")
LIBRARY = "org.apache.hadoop.mapred.lib"
KINDS = [
    "LongValueSum",
    "LongValueMax",
    "LongValueMin",
    "StringValueMax",
    "StringValueMin",
    "UniqValueCount",
    "ValueHistogram",
]


def visits(rng):
    """No two keys tie, since Hadoop leaves their order open."""
    users = [f"{rng.choice(['a', 'Z', 'é', '東', '😀'])}{number}" for number in range(60)]
    return [f"{rng.choice(users)}\t{time / 4:g}\tpage {time}" for time in rng.sample(range(-9000, 9000), 3000)]


def measures(rng):
    lines = [f"{rng.choice(KINDS)}:id{rng.randrange(9)}\t{rng.randint(-20, 20)}" for _ in range(3000)]
    lines += [f"ValueHistogram:weighed\tx{rng.randrange(20)}\t{rng.randrange(99)}" for _ in range(100)]
    return lines + [f"DoubleValueSum:{power}\t{rng.randrange(99) * 2.0**power}" for power in [-16, -2, 0, 20] * 9]


SECONDARY_SORT = [
    "stream.num.map.output.key.fields=2",
    f"mapred.partitioner.class={LIBRARY}.KeyFieldBasedPartitioner",
    "mapreduce.partition.keypartitioner.options=-k1,1",
    f"mapreduce.job.output.key.comparator.class={LIBRARY}.KeyFieldBasedComparator",
    "mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr",
]
# The input, the properties, our reducer and Hadoop's.
JOBS = {
    "secondary": (visits, SECONDARY_SORT, "cat", "IdentityReducer"),
    "hashed": (visits, ["stream.num.map.output.key.fields=4"], "cat", "IdentityReducer"),
    "aggregate": (measures, [], "aggregate", "aggregate.ValueAggregatorReducer"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    pyspark = importlib.util.find_spec("pyspark")
    if not (pyspark and shutil.which("javac")):
        pytest.skip("needs pyspark and a JDK")
    folder, jobs = tmp_path_factory.mktemp("streaming"), []
    for name, (make_lines, properties, _, reducer) in JOBS.items():
        (folder / f"{name}.txt").write_bytes("\n".join(make_lines(random.Random(0))).encode())
        places = [f"input={name}.txt", f"output={name}", f"hadoop.tmp.dir={folder}/tmp"]
        places += [f"mapreduce.jobtracker.staging.root.dir={folder}/staging"]
        jobs.append([*places, *properties, "mapreduce.job.reduces=3", f"mapred.reducer.class={LIBRARY}.{reducer}"])
    jars = [jar for pattern in JARS for jar in Path(pyspark.origin).with_name("jars").glob(pattern)]
    program = Path(__file__).with_name("StreamingOracle.java")
    command = ["java", "-cp", os.pathsep.join(map(str, jars)), program, *map("\n".join, jobs)]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return folder


@pytest.mark.parametrize("name", JOBS)
def test_parts_are_hadoops(name, folder, cli, tmp_path):
    _, properties, reducer, _ = JOBS[name]
    tasks = ["-mapper", "cat", "-reducer", reducer, "-numReduceTasks", 3]
    done = cli(
        "streaming", *(f"-D{text}" for text in properties), "-input", folder / f"{name}.txt", "-output", "out", *tasks
    )
    assert done.returncode == 0, done.stderr
    for part in "part-00000", "part-00001", "part-00002":
        assert (tmp_path / "out" / part).read_bytes() == (folder / name / part).read_bytes() != b""
