"""The bundled jobs. Each function returns an ordinary Job, and takes the values given with `--set`."""

from mrcore.jobs._chat import chat_peaks
from mrcore.jobs._donations import donations, donations_by_place, order_by_sum, sum_by_city
from mrcore.jobs._running_total import running_total

__all__ = ["chat_peaks", "donations", "donations_by_place", "order_by_sum", "running_total", "sum_by_city"]
