"""Running the engine's functions in JAX: each is traced to a Program, which is evaluated here.

JAX cannot write into an array, so the memory maps each buffer to its latest value. The table axis
is last. A uint64 is a `Wide`, and an int64 is an int32.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nimmt_env.engine.chance import derive
from nimmt_env.engine.programs import Spec, trace
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import fields_of
from nimmt_env.engine.variants import game_of
from nimmt_env.jax import chance, wide
from nimmt_env.jax.devices import sharded_last, stored
from nimmt_env.jax.reductions import reduced
from nimmt_env.jax.wide import Wide
from nimmt_env.tracing import Buffer, Program, Ref, Statement, Tracer, Value, tree_map, written

Fields = dict[str, Any]  # an engine State's, by name


def run(
    function: Callable[..., Any], rules: Rules, fields: Mapping[str, Any], *arrays: Any
) -> tuple[Fields, Any]:
    """The fields as `function(state, *arrays)` leaves them, and its result."""
    evaluator, numbers = _evaluator(function, rules, tuple(map(_spec, arrays)))
    names = list(fields_of(game_of(rules).fields))
    changed, results = evaluator([fields[name] for name in names], arrays)
    changes = {names[index]: each for index, each in changed.items() if index < len(names)}
    return {**fields, **changes}, tree_map(results.__getitem__, numbers)


def _spec(array: Any) -> Spec:
    if isinstance(array, Wide):
        return array.low.shape[:-1], np.dtype(np.uint64)
    return array.shape[:-1], array.dtype


@cache
def _evaluator(function: Callable[..., Any], rules: Rules, specs: tuple[Spec, ...]) -> Any:
    program, numbers = trace(function, rules, *specs)

    def evaluator(fields: list[Array], arrays: tuple[Any, ...]) -> Any:
        work = sharded_last(fields[0], partial(evaluate, program))  # which is the phase
        return work(*fields, *map(stored, arrays))

    return jax.jit(evaluator), numbers


def evaluate(program: Program, *inputs: Any) -> tuple[dict[int, Any], list[Any]]:
    """The inputs that it changes, by their number, and its results."""
    memory = _Memory(jax.tree.leaves(inputs)[0], {})
    for buffer, given in zip(program.inputs, inputs, strict=True):
        memory.store(buffer, given)
    memory.execute(program.body)
    changed, values = set(written(program.body)), memory.values
    changes = {index: values[each] for index, each in enumerate(program.inputs) if each in changed}
    return jax.tree.map(stored, (changes, [values[each] for each in program.results]))


class _Memory:
    def __init__(self, like: Array, values: dict[Buffer, Any]) -> None:
        self.like, self.values = like, values  # `like` is any array of the tables

    def store(self, buffer: Buffer, value: Any) -> None:
        self.values[buffer] = self._spread(_cast(value, buffer.dtype), buffer.shape)

    def _spread(self, value: Any, shape: tuple[int, ...]) -> Any:
        """To every table. Within `shard_map`, even a constant must count as the tables' own."""
        shape = (*shape[:-1], self.like.shape[-1])

        def spread(part: Any) -> Any:
            if jnp.shape(part) == shape and isinstance(part, jax.core.Tracer):
                return part
            return part | jnp.zeros_like(self.like, part.dtype, shape=shape)

        return jax.tree.map(spread, value)

    def read(self, value: Value) -> Any:
        if isinstance(value, Ref):
            view = value._replace(path=jax.tree.map(_index, value.path))
            return _cast(jax.tree.map(view.follow, self.values[value.buffer]), value.dtype)
        if value.dtype == np.int64 and (value != value.astype(np.int32)).any():
            raise ValueError(f"A rule uses {value}, but JAX has 32 bits. Use smaller numbers.")
        return _cast(value, value.dtype)

    def execute(self, body: Sequence[Statement]) -> None:
        for statement in body:
            if statement.name == "write":
                self._write(*statement.args)
            elif statement.name == "while":
                self._repeat(statement.body, statement.option)
            elif statement.name == "each":
                self._each(statement)
            else:
                args = map(self.read, statement.args)
                self.store(statement.outs[0], _apply(statement.name, statement.option, *args))

    def _write(self, target: Any, value: Value) -> None:
        buffer = target.buffer
        places = target.follow(np.arange(prod(buffer.shape)).reshape(buffer.shape))
        new = _cast(_cast(self.read(value), target.dtype), buffer.dtype)
        new = self._spread(new, places.shape)
        self.values[buffer] = jax.tree.map(partial(_merged, places), self.values[buffer], new)

    def _repeat(self, body: Sequence[Statement], most: int) -> None:
        """A lap changes nothing outside its mask, so all are run, and no table waits on another."""

        def lap(carried: list[Any], _: None) -> tuple[list[Any], None]:
            memory = _Memory(self.like, self.values | dict(zip(buffers, carried, strict=True)))
            memory.execute(body)
            return [memory.values[each] for each in buffers], None

        buffers = [each for each in dict.fromkeys(written(body)) if each in self.values]
        before = [self.values[each] for each in buffers]
        after, _ = lap(before, None) if most == 1 else jax.lax.scan(lap, before, length=most)
        self.values.update(zip(buffers, after, strict=True))

    def _each(self, statement: Statement) -> None:
        lines, results = statement.option

        def one(*given: Any) -> list[Any]:
            memory = _Memory(self.like, dict(self.values))
            for buffer, line in zip(lines, given, strict=True):
                memory.store(buffer, line)
            memory.execute(statement.body)
            return [memory.values[each] for each in results]

        found = jax.vmap(one)(*map(self.read, statement.args))
        self.values.update(zip(statement.outs, found, strict=True))


def _cast(value: Any, dtype: np.dtype[Any]) -> Any:
    if dtype == np.uint64:
        return value if isinstance(value, Wide) else Wide.of(value)
    if isinstance(value, Wide):
        value = value.high | value.low if dtype.kind == "b" else value.low
    dtype = np.dtype(np.int32) if dtype == np.int64 else dtype
    return value if value.dtype == dtype else value.astype(dtype)


def _index(part: Any) -> Any:
    """JAX remembers what it made of an int64 array, even once 64-bit mode is switched."""
    return _cast(part, part.dtype) if isinstance(part, np.ndarray) else part


def _merged(places: Any, old: Array, new: Array) -> Array:
    """`old` with `new` at the flat `places` of each table."""
    size, tables = prod(old.shape[:-1]), old.shape[-1]
    if np.array_equal(places.ravel(), np.arange(size)):
        return new.reshape(old.shape)
    if not places.size:
        return old
    sources = np.full((*old.shape[:-1], 1), -1, np.int32)
    sources.flat[places.ravel()] = np.arange(places.size)
    lines = stored(new).reshape(places.size, tables)
    moved = lines.at[sources[..., 0].clip(0)].get(mode="promise_in_bounds")
    return stored(jnp.where(sources >= 0, moved, old))


def _apply(name: str, option: Any, *args: Any) -> Any:
    match name:
        case "copy":
            return args[0]
        case "where":
            return jax.tree.map(partial(jnp.where, args[0]), *args[1:])
        case "concatenate":
            return stored(jax.tree.map(lambda *parts: _joined(parts, option), *args))
        case "reduce" if not isinstance(args[0], Wide):
            return reduced(option[0], option[1], args[0])
        case "look_up":
            return stored(jnp.asarray(option).at[args[0].astype(jnp.int32)].get(mode="clip"))
        case "deal":
            pile, sizes, places, keys = args
            _, [outputs] = _generator((len(places) + 1) // 2)(keys)
            return chance.deal(pile, sizes, places, outputs)
    if not isinstance(args[0], Wide):
        return getattr(jnp, name)(*args)
    if name not in wide.UFUNCS:
        raise ValueError(
            f"A rule uses {name} on 64-bit keys, which JAX cannot. Draw a number with "
            "chance.below(keys, limit) first."
        )
    return wide.UFUNCS[name](*jax.tree.map(jnp.asarray, args))


def _joined(parts: Sequence[Any], axis: int) -> Array:
    tables = max(part.shape[-1] for part in parts)
    return jnp.concat([jnp.broadcast_to(p, (*p.shape[:-1], tables)) for p in parts], axis=axis)


@cache
def _generator(size: int) -> Callable[[Wide], Any]:
    """Evaluates the first outputs of the engine's generator at each key."""
    tracer = Tracer()
    keys: Any = tracer.input((), np.uint64)
    return partial(evaluate, tracer.program([derive(keys, np.arange(size)[:, None])]))
