"""Adding floats alike on every Python."""

from collections.abc import Iterable
from functools import reduce
from operator import add


def float_sum(numbers: Iterable[float]) -> float:
    """Left to right, as in stored results. From Python 3.12, `sum` rounds differently."""
    return reduce(add, numbers, 0.0)
