"""mrcore's shuffle inside PySpark programs. Install `mrcore[spark]` on the driver, and mrcore on the executors.

To run a `Job` on Spark, pass a session to `Job.run` instead.
"""

from mrcore.spark._pairs import reduceSortedGroups, repartitionAndSortWithinPartitions, sortByKey

__all__ = ["reduceSortedGroups", "repartitionAndSortWithinPartitions", "sortByKey"]
