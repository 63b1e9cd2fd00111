"""A Spark cluster of real executor processes, on loopback, for tests and benchmarks."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(folder):
    """A session with two executors. All that Spark writes is in `folder`."""
    import pyspark
    from pyspark.sql import SparkSession

    # Workers keep their logs under SPARK_HOME, which would be the installed package.
    (home := Path(folder, "home")).mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "PYSPARK_PYTHON": sys.executable,
    }
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.default.parallelism": "3",
        "spark.locality.wait": "0",
        "spark.shuffle.io.maxRetries": "0",  # a dead executor is noticed at once
        "spark.sql.warehouse.dir": str(Path(folder, "warehouse")),
    }
    with mock.patch.dict(os.environ, environment):
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    gateway = session.sparkContext._gateway
    try:
        yield session
    finally:
        session.stop()
        gateway.shutdown()
        gateway.proc.stdin.close()  # at which the driver's JVM ends
        gateway.proc.wait()
        pyspark.SparkContext._gateway = pyspark.SparkContext._jvm = None


def ancestors(process):
    while process > 1:
        process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        yield process
