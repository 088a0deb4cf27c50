"""Means per round and differences between them, with 95% intervals. A deal is one observation."""

import numpy as np

from nimmt_env.plumbing import Array, float_sum


def per_unit(amounts: Array, units: Array) -> Array:
    """A value for each deal, whose mean is the amount per unit and whose spread gives its error.

    This is the delta method. Where the units are all 1, the values are the amounts.
    """
    middle = amounts.sum() / units.sum()
    return middle + (amounts - middle * units) / units.mean()


def ratio(amounts: Array, units: Array) -> tuple[float, float]:
    """The amount per unit and its half-width, by Student's t."""
    middle, deals = amounts.sum() / units.sum(), len(amounts)
    error = (amounts - middle * units).std(ddof=1) / units.mean() / np.sqrt(deals)
    return _rounded(middle), _half_width(error, deals - 1)


def share(values: Array) -> tuple[float, float]:
    """A share of 0 or 1 has no spread. It gets the exact binomial bound, which holds ties too."""
    middle, width = ratio(values, np.ones(len(values)))
    return middle, _rounded(1 - 0.025 ** (1 / len(values))) if middle in (0, 1) else width


def difference(a: Array, b: Array) -> tuple[float, float, float]:
    """The mean of `a` less that of `b`, its half-width and its two-sided p-value.

    Each is (agents, deals). Agents and deals are crossed random effects: the variance is that
    between each side's agents plus what the deals do to all, with Satterthwaite's freedom.
    """
    from scipy.special import stdtr

    gaps = a.mean(axis=0) - b.mean(axis=0)
    deals = len(gaps)
    common, terms = gaps.var(ddof=1) / deals, []
    for side in (a, b):
        if (size := len(side)) > 1:
            terms.append((side.mean(axis=1).var(ddof=1) / size, size - 1))
            # Each agent's own luck with the deals is in the spread between them already.
            common -= (side - side.mean(axis=0)).var(axis=1, ddof=1).sum() / (size - 1) / side.size
    terms.append((max(common, 0.0), deals - 1))
    variance, gap = float_sum(part for part, _ in terms), _rounded(gaps.mean())
    if variance < 1e-24:
        return gap, 0.0, float(gap == 0)
    freedom = variance**2 / float_sum(part**2 / count for part, count in terms)
    error = np.sqrt(variance)
    return gap, _half_width(error, freedom), float(2 * stdtr(freedom, -abs(gap) / error))


def _half_width(error: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return _rounded(stdtrit(freedom, 0.975) * error)


def _rounded(number: float) -> float:
    return round(float(number), 12) + 0.0  # so that a tie is exactly 0
