"""The chat-room query: a secondary sort."""

from datetime import datetime
from decimal import Decimal

from mrcore import Column, Csv, Job, col, first

COLUMNS = {
    "timestamp": Column(datetime, required=True),
    "zone": Column(int | str, required=True),
    "value": Column(Decimal, required=True),
}


def chat_peaks(top: int = 1) -> Job:
    """Each zone's highest readings of each day."""
    day = col("timestamp").day().alias("day")
    return Job(
        input=Csv(columns=COLUMNS, header=None, trim=True),
        group_by=["zone", day],
        order_by=col("value").desc(),
        values=["zone", day, "value"],
        reduce=first(top),
    )
