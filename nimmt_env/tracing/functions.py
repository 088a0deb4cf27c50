"""The numpy functions that can be traced. Types and errors are numpy's own, from a trial run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nimmt_env.tracing.traced import Traced, Tracer, Untraceable, is_exact, widened

_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
_LOGICAL = {
    np.logical_and: np.bitwise_and,
    np.logical_or: np.bitwise_or,
    np.logical_xor: np.bitwise_xor,
    np.logical_not: np.invert,
}
_ON_FLAGS = {
    np.add: np.bitwise_or,
    np.maximum: np.bitwise_or,
    np.multiply: np.bitwise_and,
    np.minimum: np.bitwise_and,
    np.not_equal: np.bitwise_xor,
}
_PRIMITIVE = {
    *(np.add, np.subtract, np.multiply, np.floor_divide, np.minimum, np.maximum),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.left_shift, np.right_shift),
    *_COMPARISONS,
}
_OF_FLOATS = {np.add, np.subtract, np.multiply, np.divide, np.sqrt, np.minimum, np.maximum}
_DERIVED: dict[np.ufunc, Callable[..., Any]] = {
    np.invert: lambda x: x ^ ~np.zeros((), x.dtype),
    np.negative: lambda x: 0 - x,
    np.absolute: lambda x: np.maximum(x, -x) if x.dtype.kind in "if" else x.copy(),
    np.remainder: lambda x, y: x - x // y * y,
}


def _traces(*keys: Any) -> Callable[[Any], Any]:
    return lambda function: Traced.functions.update(dict.fromkeys(keys, function))


def _example(array: Any) -> Any:
    return np.ones(array.shape, array.dtype) if isinstance(array, Traced) else array


def _as(dtype: Any, array: Any) -> Any:
    if not isinstance(array, Traced):
        return np.asarray(array).astype(dtype)
    return array if array.dtype == dtype else array.astype(dtype)


def _whole(dtype: Any, args: Sequence[Any]) -> Any:
    if np.dtype(dtype).kind not in "biu" and dtype != np.float32:
        raise Untraceable(
            f"it gives {dtype}, but only whole numbers and float32 can be traced. Divide with //"
        )
    return widened(dtype, is_exact(args))


def _tracer(arrays: Sequence[Any]) -> Tracer:
    return next(each.tracer for each in arrays if isinstance(each, Traced))


@_traces("__call__")
def _elementwise(tracer: Tracer, ufunc: Any, *args: Any, out: Any = None) -> Any:
    if out:
        if not isinstance(out[0], Traced):
            raise Untraceable("it writes into a plain array. Make that with state.zeros")
        ufunc(*map(_example, args), out=_example(out[0]))
        out[0][...] = ufunc(*args)
        return out[0]
    examples = [*map(_example, args)]
    result = ufunc(*examples)
    common: Any
    if ufunc in _LOGICAL:
        ufunc, common = _LOGICAL[ufunc], np.dtype(bool)
    elif ufunc in _COMPARISONS:  # which take any Python int
        common = np.result_type(*(np.min_scalar_type(x) if type(x) is int else x for x in examples))
    else:
        common = result.dtype
    common = _whole(common, args)
    if common.kind == "b":
        ufunc = _ON_FLAGS.get(ufunc, ufunc)
        common = np.dtype(np.uint8) if ufunc in _COMPARISONS else common
    args = tuple(_as(common, each) for each in args)
    if ufunc in _DERIVED:
        return _DERIVED[ufunc](*args)
    if ufunc not in (_OF_FLOATS | _COMPARISONS if common.kind == "f" else _PRIMITIVE):
        raise Untraceable(f"np.{ufunc.__name__} is not among what can be traced")
    if ufunc is np.floor_divide and (isinstance(args[1], Traced) or not (args[1] > 0).all()):
        raise Untraceable("a divisor must be above 0, and the same at every table")
    return tracer.apply(ufunc.__name__, result.shape, result.dtype, args)


@_traces("reduce")
def _reduce(
    tracer: Tracer, ufunc: Any, array: Any, axis: Any = 0, dtype: Any = None, keepdims: Any = False
) -> Traced:
    if isinstance(axis, tuple):
        for each in sorted(map(array.axis, axis), reverse=True):
            array = ufunc.reduce(array, each, dtype, keepdims=keepdims)
        return array
    axis = array.axis(axis)
    kind = ufunc.reduce(_example(array), axis, dtype).dtype
    kind = _whole(np.int32 if kind.itemsize > 4 and dtype is None else kind, [array])
    ufunc = _LOGICAL.get(ufunc, ufunc)
    ufunc = _ON_FLAGS.get(ufunc, ufunc) if kind.kind == "b" else ufunc
    if ufunc not in _PRIMITIVE - _COMPARISONS:
        raise Untraceable(f"np.{ufunc.__name__}.reduce is not among what can be traced")
    before, after = array.shape[:axis], array.shape[axis + 1 :]
    result: Any
    if not array.shape[axis]:
        result = np.full_like(array, ufunc.identity, kind, shape=(*before, 1, *after))
    else:
        option = ufunc.__name__, axis
        result = tracer.apply("reduce", (*before, 1, *after), kind, [_as(kind, array)], option)
    return result if keepdims else result[(slice(None),) * axis + (0,)]


def _reduction(ufunc: Any, array: Traced, axis: Any = None, **options: Any) -> Any:
    return ufunc.reduce(array, axis, **options)


for _function, _ufunc in {
    np.any: np.logical_or,
    np.all: np.logical_and,
    np.max: np.maximum,
    np.min: np.minimum,
    np.sum: np.add,
}.items():
    _traces(_function)(partial(_reduction, _ufunc))


@_traces(np.where)
def _where(mask: Any, yes: Any, no: Any) -> Traced:
    result = np.where(*map(_example, args := (mask, yes, no)))
    kind = _whole(result.dtype, args)
    given = _as(bool, mask), _as(kind, yes), _as(kind, no)
    return _tracer(args).apply("where", result.shape, kind, given)


@_traces(np.concatenate)
def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Traced:
    result = np.concatenate([*map(_example, arrays)], axis)
    kind, axis = _whole(result.dtype, arrays), axis % result.ndim
    parts = [_as(kind, each) for each in arrays]
    return _tracer(arrays).apply("concatenate", result.shape, kind, parts, axis)


@_traces(np.full_like)
def _full_like(array: Traced, value: Any, dtype: Any = None, *, shape: Any = None) -> Traced:
    dtype = array.dtype if dtype is None else dtype
    filled = array.tracer.new(array.shape if shape is None else tuple(shape), dtype, array.exact)
    array.tracer.record("copy", [filled], [_as(filled.dtype, value)])
    return filled


@_traces(np.zeros_like)
def _zeros_like(array: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return np.full_like(array, 0, dtype, shape=shape)


@_traces(np.ones_like)
def _ones_like(array: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return np.full_like(array, 1, dtype, shape=shape)


@_traces(np.shape)
def _shape(array: Traced) -> tuple[int, ...]:
    return array.shape


@_traces(np.broadcast_to)
def _broadcast_to(array: Any, shape: tuple[int, ...]) -> Any:
    return np.full_like(array, array, shape=np.broadcast_to(_example(array), shape).shape)


@_traces(np.copyto)
def _copyto(target: Any, values: Any, casting: Any = "same_kind", where: Any = True) -> None:
    np.copyto(_example(target).copy(), _example(values), casting, _example(where))
    target[...] = np.where(where, _as(target.dtype, values), target)


@_traces(np.stack)
def _stack(arrays: Sequence[Any]) -> Any:
    return np.concatenate([each[None] for each in arrays])


@_traces(np.roll)
def _roll(array: Any, shift: int, axis: int | None = None) -> Any:
    before, cut = (slice(None),) * array.axis(axis), -shift % array.shape[axis]
    return np.concatenate([array[*before, cut:], array[*before, :cut]], len(before))


@_traces(np.repeat)
def _repeat(array: Any, repeats: int, axis: int | None = None) -> Any:
    before = (slice(None),) * array.axis(axis)
    lines = [array[*before, line : line + 1] for line in range(array.shape[axis])]
    return np.concatenate([line for line in lines for _ in range(repeats)], len(before))


@_traces(np.clip)
def _clip(array: Any, low: Any = None, high: Any = None) -> Any:
    array = array if low is None else np.maximum(array, low)
    return array.copy() if high is None else np.minimum(array, high)
