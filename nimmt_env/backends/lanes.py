"""Explicit SIMD for numba: a `Lanes` value holds one byte for each of 64 tables.

Operators work lane by lane, and take plain ints too. A comparison gives 255 or 0 in each lane, so
`mask & value` keeps or clears, and `count -= mask` counts. LLVM maps the vectors onto whatever
the processor has. A `Block` is 64 columns of a byte matrix: `block[row]` is a Lanes value, and
`block[row, lane]` one byte. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 64
_BYTE, _INDEX = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, WIDTH)
_BLOCK = ir.LiteralStructType([_BYTE.as_pointer(), _INDEX])  # the first byte, and a row's stride


def _define(name: str, machine_type: Any) -> Any:
    kind = type(name, (types.Type,), {"__module__": __name__})
    register_model(kind)(lambda manager, value: models.PrimitiveModel(manager, value, machine_type))
    return kind


Lanes, Block = _define("Lanes", _VECTOR), _define("Block", _BLOCK)
_lanes, _block = Lanes("Lanes"), Block("Block")


def _vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """`value` as Lanes: an int goes into every lane."""
    if kind == _lanes:
        return value
    byte = context.cast(builder, value, kind, types.uint8)
    first = builder.insert_element(_VECTOR(ir.Undefined), byte, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _typing(function: Any, result: Callable[..., Any]) -> None:
    """Tell numba the result type of `function` for the argument types that `result` accepts."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, args: Any, keywords: Any) -> Any:
            kind = result(*args)
            return kind(*map(types.unliteral, args)) if kind else None


def _binary(emit: Callable[[Any, Any, Any], Any], *functions: Any) -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, *(_vector(context, builder, *pair) for pair in pairs))

    for function in functions:
        _typing(function, lambda *args: len(args) == 2 and _lanes in args and _lanes)
        for kinds in ((Lanes, Lanes), (Lanes, types.Integer), (types.Integer, Lanes)):
            lower_builtin(function, *kinds)(lower)


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda b, x, y: b.sext(b.icmp_unsigned(sign, x, y), _VECTOR)


_binary(ir.IRBuilder.add, operator.add, operator.iadd)
_binary(ir.IRBuilder.sub, operator.sub, operator.isub)
_binary(ir.IRBuilder.and_, operator.and_, operator.iand)
_binary(ir.IRBuilder.or_, operator.or_, operator.ior)
_binary(ir.IRBuilder.urem, operator.mod)
_binary(lambda b, x, y: b.select(b.icmp_unsigned("<", x, y), x, y), min)
_binary(lambda b, x, y: b.select(b.icmp_unsigned(">", x, y), x, y), max)
for _sign, _name in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}.items():
    _binary(_comparison(_sign), getattr(operator, _name))
_typing(operator.invert, lambda value: value == _lanes and _lanes)
lower_builtin(operator.invert, Lanes)(lambda context, builder, _, args: builder.not_(args[0]))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer to `block[row]` or to `block[row, lane]`."""
    start, stride = builder.extract_value(args[0], 0), builder.extract_value(args[0], 1)
    kind = signature.args[1]
    if isinstance(kind, types.Integer):
        row = context.cast(builder, args[1], kind, types.int64)
        return builder.bitcast(builder.gep(start, [builder.mul(row, stride)]), _VECTOR.as_pointer())
    pair = zip(cgutils.unpack_tuple(builder, args[1]), kind, strict=True)
    row, lane = (context.cast(builder, *each, types.int64) for each in pair)
    return builder.gep(start, [builder.add(builder.mul(row, stride), lane)])


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=1)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if isinstance(signature.args[1], types.Integer):
        value = _vector(context, builder, args[2], signature.args[2])
    else:
        value = context.cast(builder, args[2], signature.args[2], types.uint8)
    builder.store(value, _address(context, builder, signature, args), align=1)
    return context.get_dummy_value()


_typing(
    operator.getitem,
    lambda of, key: of == _block and (_lanes if isinstance(key, types.Integer) else types.uint8),
)
_typing(operator.setitem, lambda of, key, value: of == _block and types.void)
for _key in (types.Integer, types.BaseTuple):
    lower_builtin(operator.getitem, Block, _key)(_load)
    lower_builtin(operator.setitem, Block, _key, types.Any)(_store)


def _make_block(builder: Any, start: Any, stride: Any) -> Any:
    made = builder.insert_value(_BLOCK(ir.Undefined), builder.bitcast(start, _BLOCK.elements[0]), 0)
    return builder.insert_value(made, stride, 1)


@intrinsic
def block(typing: Any, matrix: Any, column: Any) -> Any:
    """64 columns of a byte `matrix` from `column`. The caller must keep the matrix alive."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(matrix)(context, builder, args[0])
        stride = builder.extract_value(array.strides, 0)
        return _make_block(builder, builder.gep(array.data, [args[1]]), stride)

    return _block(matrix, types.int64), lower


@intrinsic(prefer_literal=True)
def scratch(typing: Any, rows: Any) -> Any:
    """An uninitialised Block on the stack. `rows` is a constant."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = cgutils.alloca_once(builder, _VECTOR, size=rows.literal_value)
        return _make_block(builder, memory, _INDEX(WIDTH))

    return _block(rows), lower


@intrinsic
def shifted(typing: Any, base: Any, rows: Any, columns: Any) -> Any:
    """The Block that starts so many rows and columns after `base`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, stride = builder.extract_value(args[0], 0), builder.extract_value(args[0], 1)
        offset = builder.add(builder.mul(args[1], stride), args[2])
        return _make_block(builder, builder.gep(start, [offset]), stride)

    return _block(_block, types.int64, types.int64), lower


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """An int in every lane."""
    return _lanes(value), lambda context, builder, _, args: _vector(
        context, builder, args[0], value
    )


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.icmp_signed("<", args[0], _VECTOR(None))
        options = _vector(context, builder, args[1], yes), _vector(context, builder, args[2], no)
        return builder.select(chosen, *options)

    return _lanes(mask, yes, no), lower


@intrinsic
def anywhere(typing: Any, value: Any) -> Any:
    """Is any lane other than 0?"""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.icmp_unsigned("!=", args[0], _VECTOR(None)), _INDEX)
        return builder.icmp_unsigned("!=", bits, _INDEX(0))

    return types.boolean(value), lower
