"""A function of a State and of other arrays of tables, as a traced Program."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import fields_of
from nimmt_env.engine.variants import game_of
from nimmt_env.tracing import Program, Tracer, leaves, tree_map

Spec = tuple[tuple[int, ...], np.dtype[Any]]  # an array's shape without the table axis, and dtype


def trace(
    function: Callable[..., Any], rules: Rules, *arrays: Spec, compiled: bool = False
) -> tuple[Program, Any]:
    """The Program of `function(state, *arrays)`, and its result with each array's number in it.

    The Program's inputs are the state's fields, in their order, and then the arrays. If it is to be
    `compiled`, it takes more short cuts.
    """
    tracer, kind = Tracer(), game_of(rules).fields
    fields: dict[str, Any] = {
        name: tracer.input(field.shape(rules), field.dtype)
        for name, field in fields_of(kind).items()
    }
    given = [tracer.input(*each) for each in arrays]
    result = function(kind.of_fields(rules, 1, fields.__getitem__, compiled), *given)
    numbers = iter(range(len(leaves(result))))
    return tracer.program(leaves(result)), tree_map(lambda _: next(numbers), result)
