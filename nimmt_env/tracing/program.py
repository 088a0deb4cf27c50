"""What a trace records: statements that read and write arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nimmt_env.plumbing import Array


@dataclass(eq=False, frozen=True)
class Buffer:
    """The memory of one array. Its shape is that of a single table, so it ends in 1."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Ref(NamedTuple):
    """A numpy view of a buffer. Each step of its `path` is "index", "reshape" or "transpose"."""

    buffer: Buffer
    dtype: np.dtype[Any]
    path: tuple[tuple[str, Any], ...] = ()

    def follow(self, array: Any) -> Any:
        """The same view of another array, with any number of tables."""
        for step, how in self.path:
            if step == "reshape":
                array = array.reshape(*how, array.shape[-1])
            else:
                array = array[how] if step == "index" else array.transpose(how)
        return array


Value = Ref | Array  # an array is a constant


@dataclass(eq=False)
class Statement:
    """`outs = name(*args)`. The arguments of arithmetic have one dtype, and broadcast.

    | name | does |
    |---|---|
    | that of a ufunc, "where" | as numpy does |
    | "copy" | casts and broadcasts |
    | "reduce" | `option` is the ufunc's name and the axis, which is kept |
    | "concatenate" | `option` is the axis |
    | "look_up" | `option[index]` |
    | "deal" | as `chance.deal` does |
    | "write" | sets its first argument to its second |
    | "while" | runs `body` up to `option` times, while its argument holds anywhere |
    | "each" | runs `body` for each line of its arguments. `option` is the buffers that get the
    lines, and those whose values make the lines of `outs` |
    """

    name: str
    outs: Sequence[Buffer]
    args: Sequence[Value]
    option: Any = None
    body: list["Statement"] = field(default_factory=list)


class Program(NamedTuple):
    """It may write into its inputs."""

    inputs: list[Buffer]
    body: list[Statement]
    results: list[Buffer]

    def pruned(self) -> "Program":
        """Without the statements that neither a result nor an input depends on."""
        live = {*self.inputs, *self.results}
        while True:
            known, body = len(live), _needed(self.body, live)
            if len(live) == known:
                return self._replace(body=body)


def written(body: Sequence[Statement]) -> Iterator[Buffer]:
    """The buffers that are changed in place."""
    for statement in body:
        if statement.name == "write" and isinstance(target := statement.args[0], Ref):
            yield target.buffer
        yield from written(statement.body)


def made(body: Sequence[Statement]) -> Iterator[Buffer]:
    for statement in body:
        yield from (*statement.outs, *made(statement.body))


def spelt(whole: Any) -> str:
    """All that a Program, or anything made of its parts, consists of, alike in any process."""
    numbers: dict[Buffer, int] = {}

    def spell(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [spell(each) for each in part]
        if isinstance(part, Buffer):
            return numbers.setdefault(part, len(numbers)), part.shape, part.dtype.str
        if isinstance(part, Statement):
            return spell([*vars(part).values()])
        return (
            (part.shape, part.dtype.str, part.tobytes()) if isinstance(part, np.ndarray) else part
        )

    return repr(spell(whole))


def _needed(body: Sequence[Statement], live: set[Buffer]) -> list[Statement]:
    """The statements that make or change a `live` buffer. What they read is added to those."""
    needed = []
    for statement in reversed(body):
        if live.isdisjoint((*statement.outs, *written([statement]))):
            continue
        live.update(each.buffer for each in statement.args if isinstance(each, Ref))
        if statement.name == "each":
            live.update(statement.option[1])
        if statement.body:
            statement = replace(statement, body=_needed(statement.body, live))
        needed.append(statement)
    return needed[::-1]
