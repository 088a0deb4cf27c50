"""Short cuts and loops that numpy and a trace both follow.

None may change a result: code under `anywhere`, `when` or `while_any` must leave alone the tables
outside its mask, since it also runs when only their neighbours need it.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nimmt_env.plumbing import Array
from nimmt_env.tracing import Traced, tree_map


def anywhere(mask: Array) -> bool:
    """May any table need what follows? A trace must take it that one does."""
    return isinstance(mask, Traced) or bool(np.count_nonzero(mask))


def while_any(condition: Callable[[], Array], most: int) -> Iterator[Array]:
    """The mask that `condition` gives, while it holds anywhere, and at most `most` times.

    A trace runs the loop's body once. So carry values by writing into arrays, not in variables.
    """
    for _ in range(most):
        mask: Any = condition()
        if isinstance(mask, Traced):
            yield from mask.while_any(condition, most)  # type: ignore[misc]
        if isinstance(mask, Traced) or not anywhere(mask):
            return
        yield mask.copy()


def when(mask: Array) -> Iterator[Array]:
    """As `if anywhere(mask)`, but compiled code skips the body too."""
    return while_any(lambda: mask, 1)


def runs(mask: Array, singly: bool) -> Iterator[tuple[slice, Array]]:
    """Slices of the first axis that cover all of `mask`, each with its part of that.

    numpy takes one, and so does a trace, unless it is to skip the lines `singly`.
    """
    if not isinstance(mask, Traced):
        if len(lines := np.flatnonzero(mask.any(axis=tuple(range(1, mask.ndim))))):
            yield (part := slice(lines[0], lines[-1] + 1)), mask[part]
    elif singly:
        for line in range(len(mask)):
            for here in when(mask[line : line + 1]):
                yield slice(line, line + 1), here
    else:
        yield slice(None), mask


def used(values: Array) -> Array:
    """Of (lines, tables) `values`, the lines that are not all 0, or more."""
    return values if isinstance(values, Traced) else values.compress(values.any(axis=1), axis=0)


def by_line(function: Callable[..., Any], values: Array, *more: Array) -> Any:
    """`function` of (lines, tables) arrays. It treats each line alone, and gives 0 for 0.

    Compiled code then needs it only once, in a loop that skips the lines of zeros.
    """
    if not isinstance(values, Traced) or len(values) < 2:
        return function(values, *more)

    def one(_: Array, *lines: Array) -> Any:
        return tree_map(lambda result: result[0], function(*(line[None] for line in lines)))

    return (values > 0).each(one, values, *more)
