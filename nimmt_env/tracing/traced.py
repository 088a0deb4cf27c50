"""The stand-in for an array, and the tracer that it reports to."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partialmethod
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin

from nimmt_env.plumbing import Array
from nimmt_env.tracing.program import Buffer, Program, Ref, Statement, Value
from nimmt_env.tracing.trees import leaves, tree_map

MAX_STATEMENTS = 20_000
_ACROSS = "the last axis is the table, and no table may depend on another. Name another axis"
_LEFT = "a loop was left by break or return. End it through its mask"


class Untraceable(TypeError):
    """The code does something that depends on the values, which a trace does not have."""


class Tracer:
    """Records one Program."""

    def __init__(self) -> None:
        self._inputs: list[Buffer] = []
        self._bodies: list[list[Statement]] = [[]]  # the function's, then those of open loops
        self._made_in: dict[Buffer, list[Statement]] = {}
        self._count = 0

    def input(self, shape: tuple[int, ...], dtype: Any) -> "Traced":
        """`shape` is without the table axis."""
        array = self.new((*shape, 1), dtype)
        self._inputs.append(array.ref.buffer)
        return array

    def program(self, results: Sequence[Any]) -> Program:
        if len(self._bodies) > 1:
            raise Untraceable(_LEFT)
        buffers: list[Buffer] = []
        for each in results:  # each gets a buffer to itself
            ref = self._value(each)
            whole = isinstance(ref, Ref) and not ref.path and ref.dtype == ref.buffer.dtype
            own = whole and each.ref.buffer not in (*self._inputs, *buffers)
            buffers.append((each if own else self.copy(each)).ref.buffer)
        return Program(self._inputs, self._bodies[0], buffers).pruned()

    def new(self, shape: tuple[int, ...], dtype: Any, exact: bool = False) -> "Traced":
        if shape[-1:] != (1,):
            raise Untraceable(_ACROSS)
        buffer = Buffer(shape, widened(dtype, exact))
        self._made_in[buffer] = self._bodies[-1]
        return Traced(self, Ref(buffer, buffer.dtype), shape, exact)

    def record(
        self, name: str, outs: Sequence["Traced"], args: Sequence[Any], option: Any = None
    ) -> Statement:
        self._count += 1
        if self._count > MAX_STATEMENTS:
            raise Untraceable(
                f"it takes over {MAX_STATEMENTS:,} operations. `while anywhere(...)` never ends in "
                "a trace: write `for mask in while_any(condition, most)`"
            )
        buffers = [each.ref.buffer for each in outs]
        self._bodies[-1].append(Statement(name, buffers, [*map(self._value, args)], option))
        return self._bodies[-1][-1]

    def apply(
        self, name: str, shape: tuple[int, ...], dtype: Any, args: Sequence[Any], option: Any = None
    ) -> "Traced":
        self.record(name, [out := self.new(shape, dtype, is_exact(args))], args, option)
        return out

    def copy(self, array: Any) -> "Traced":
        """Of a stand-in, or of a constant."""
        return self.apply("copy", np.shape(array) or (1,), array.dtype, [array])

    @contextmanager
    def inside(self, loop: Statement) -> Iterator[None]:
        self._bodies.append(loop.body)
        yield
        if self._bodies.pop() is not loop.body:
            raise Untraceable(_LEFT)

    def _value(self, array: Any) -> Value:
        if not isinstance(array, Traced):
            return np.array(array)
        made_in = self._made_in.get(array.ref.buffer)
        if not any(made_in is body for body in self._bodies):
            raise Untraceable(
                "it uses an array that was made inside a loop, or in an earlier call. Write into a "
                "field, or into an array from before the loop"
            )
        return array.ref


def widened(dtype: Any, exact: bool) -> np.dtype[Any]:
    return np.dtype(np.int16 if exact and np.dtype(dtype) == np.uint8 else dtype)


def is_exact(arrays: Sequence[Any]) -> bool:
    return any(isinstance(each, Traced) and each.exact for each in arrays)


class Traced(NDArrayOperatorsMixin):
    """Stands in for an array of one table. As in numpy, a slice shares its memory.

    All that is made from an `exact` one has int16 in place of bytes, and so does not wrap round.
    """

    # What `functions.py` makes of numpy's functions and ufuncs, and of the ufuncs' methods.
    functions: ClassVar[dict[Any, Callable[..., Any]]] = {}

    def __init__(self, tracer: Tracer, ref: Ref, shape: tuple[int, ...], exact: bool) -> None:
        self.tracer, self.ref, self.shape, self.exact = tracer, ref, shape, exact
        self.dtype, self.ndim = ref.dtype, len(shape)

    def __len__(self) -> int:
        return self.shape[self.axis(0)]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[index] for index in range(len(self)))

    def axis(self, axis: int | None) -> int:
        """Counted from 0. It may not be the tables'."""
        if axis is None or (axis := normalize_axis_index(axis, self.ndim)) == self.ndim - 1:
            raise Untraceable(_ACROSS)
        return axis

    # Views.

    def _viewed(self, step: str, how: Any) -> "Traced":
        ref = self.ref._replace(path=(*self.ref.path, (step, how)))
        two = np.empty((*self.shape[:-1], 2), np.uint8)
        two[...] = 0, 1
        two = ref._replace(path=ref.path[-1:]).follow(two)
        if two.shape[-1:] != (2,) or two[..., 0].any():
            raise Untraceable(_ACROSS)
        return Traced(self.tracer, ref, (*two.shape[:-1], 1), self.exact)

    def __getitem__(self, key: Any) -> "Traced":
        part, parts = self._viewed("index", key), key if isinstance(key, tuple) else (key,)
        return part.copy() if any(isinstance(k, list | np.ndarray) for k in parts) else part

    def __setitem__(self, key: Any, values: Any) -> None:
        target = self if key is ... else self._viewed("index", key)
        if not isinstance(values, Traced):
            values = np.array(values, target.dtype)
        elif values.ndim > target.ndim:
            values = values.reshape(values.shape[-target.ndim :])
        np.broadcast_to(np.empty(values.shape, bool), target.shape)  # for its error
        self.tracer.record("write", [], [target, values])

    def reshape(self, *shape: Any) -> "Traced":
        shape = np.empty(self.shape, bool).reshape(*shape).shape
        return self._viewed("reshape", shape[:-1]) if shape[-1] == 1 else _refuse(_ACROSS)

    def transpose(self, *axes: int) -> "Traced":
        return self._viewed("transpose", axes)

    def view(self, dtype: Any) -> "Traced":
        if self.exact and np.dtype(dtype) == np.uint8:
            dtype = np.int16
        elif np.dtype(dtype).itemsize != self.dtype.itemsize:
            raise Untraceable("a view must keep the size of each number. Use astype")
        return Traced(self.tracer, self.ref._replace(dtype=np.dtype(dtype)), self.shape, self.exact)

    # New arrays.

    def astype(self, dtype: Any) -> "Traced":
        return self.tracer.apply("copy", self.shape, dtype, [self])

    def copy(self) -> "Traced":
        return self.tracer.copy(self)

    def exactly(self) -> "Traced":
        copy = self.tracer.new(self.shape, self.dtype, exact=True)
        self.tracer.record("copy", [copy], [self])
        return copy

    def look_up(self, table: Array) -> Any:
        index = self.clip(None, len(table) - 1).astype(np.uint8)
        return self.tracer.apply("look_up", self.shape, np.uint8, [index], table[:256].copy())

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method not in self.functions:
            raise Untraceable(f"np.{ufunc.__name__}.{method} is not among what can be traced")
        return self.functions[method](self.tracer, ufunc, *args, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function not in self.functions:
            raise Untraceable(f"np.{function.__name__} is not among what can be traced")
        return self.functions[function](*args, **options)

    def _method(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        return function(self, *args, **options)

    any, all = partialmethod(_method, np.any), partialmethod(_method, np.all)
    max, min = partialmethod(_method, np.max), partialmethod(_method, np.min)
    sum, clip = partialmethod(_method, np.sum), partialmethod(_method, np.clip)
    repeat = partialmethod(_method, np.repeat)

    # Loops.

    def while_any(self, condition: Callable[[], Any], most: int) -> Iterator["Traced"]:
        """The caller's loop, which begins with this mask, is recorded in a single pass."""
        mask = self.astype(bool)
        with self.tracer.inside(self.tracer.record("while", [], [mask], most)):
            yield mask.copy()
            if most > 1:
                mask[...] = condition()

    def each(self, function: Callable[..., Any], *arrays: Any) -> Any:
        """`function` of each line of this mask and of the `arrays`. Its results are stacked."""
        tracer, given = self.tracer, (self, *arrays)
        loop = tracer.record("each", [], given)
        with tracer.inside(loop):
            lines = [tracer.new(each.shape[1:], each.dtype, is_exact([each])) for each in given]
            results = tree_map(tracer.copy, function(*lines))
        stacked = tree_map(lambda r: tracer.new((len(self), *r.shape), r.dtype, r.exact), results)
        loop.outs = [each.ref.buffer for each in leaves(stacked)]
        loop.option = [[each.ref.buffer for each in part] for part in (lines, leaves(results))]
        return stacked

    # What needs values.

    def __bool__(self) -> NoReturn:
        _refuse(
            "each table has its own value, so Python's if, and, or, not, min and max cannot take "
            "it. Use &, |, ~, only(mask, values), assign(field, mask, values) or np.where"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        _refuse(
            "it needs the values of an array of tables. To choose by them, use pick(mask, values) "
            "or look_up(table, index). To write them, make the array with state.zeros"
        )

    __index__ = __int__ = __float__ = item = tolist = __array__

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f".{name} is not among what can be traced")


def _refuse(reason: str) -> NoReturn:
    raise Untraceable(reason)
