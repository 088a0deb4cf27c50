"""A function of a State and of other arrays of tables, compiled."""

import pickle
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nimmt_env.backends import jit, runtime
from nimmt_env.backends.assembly import assemble
from nimmt_env.backends.circuit import Circuit
from nimmt_env.backends.threads import share
from nimmt_env.engine.programs import Spec, trace
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State, fields_of
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array
from nimmt_env.tracing import Buffer, Program, tree_map

# Where C finds a tuple's items, and an array's data and strides. numpy's ABI fixes the latter.
_ITEMS, _DATA, _STRIDES = tuple.__basicsize__, object.__basicsize__, object.__basicsize__ + 24


class _Operand(NamedTuple):
    """An array that a kernel is called with, and the buffers whose lines it holds."""

    buffers: list[Buffer]
    axes: int
    is_result: bool = False
    table_first: bool = False


class Kernel:
    """Called as `function` is, with arrays of the given `specs` and of any strides.

    With `table_first`, its results have the table axis first. With `factors`, its one result is 16
    or more bytes a table, and is multiplied by those floats.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        rules: Rules,
        *specs: Spec,
        table_first: bool = False,
        factors: Array | None = None,
    ) -> None:
        program, self._tree = trace(function, rules, *specs)
        self._first, self._factors = table_first, factors
        scaled = factors is not None
        self._results = [(r.shape[:-1], np.float32 if scaled else r.dtype) for r in program.results]
        fields = dict(zip(fields_of(game_of(rules).fields), program.inputs, strict=False))
        counters = [fields.pop(name) for name in ("scores", "table", "game", "round")]
        arrays = program.inputs[len(program.inputs) - len(specs) :]
        operands = [_Operand([*fields.values()], 2), _Operand(counters, 2)]
        operands += [_Operand([each], len(each.shape)) for each in arrays]
        operands += [_Operand([r], len(r.shape), True, table_first) for r in program.results]
        key = pickle.dumps((program, operands, scaled))
        self._run = jit.kernel(key, lambda name: _text(name, program, operands, scaled))

    def __call__(self, state: State, *arrays: Array, threads: int = 1, grain: int = 4096) -> Any:
        """A thread takes a multiple of `grain` tables."""
        size = state.size
        if self._first:
            results = [np.empty((size, *shape), dtype) for shape, dtype in self._results]
        else:
            results = [np.empty((*shape, size), dtype) for shape, dtype in self._results]
        operands = state.data, state.counters, *arrays, *results, self._factors
        if threads > 1 and size > grain:
            share(self._run, size, grain, threads, operands)
        elif size:
            self._run(0, size, operands)
        return results[0] if self._tree == 0 else tree_map(results.__getitem__, self._tree)


kernel_of = cache(Kernel)


def _text(name: str, program: Program, operands: list[_Operand], scaled: bool) -> str:
    """The function that copies each block of tables in, runs the circuit, and copies it out."""
    circuit, lanes = Circuit(program), jit.LANES
    setup, before, after = [], [], []
    for number, operand in enumerate([*operands, *[_Operand([], 1)] * scaled]):
        o, last = f"o{number}", operand.axes - 1
        by_table, by_line = (0, last) if operand.table_first else (last, max(last - 1, 0))
        setup += [
            _field(o, "ptr", "%operands", _ITEMS + 8 * number),
            _field(f"{o}.data", "ptr", f"%{o}", _DATA),
            _field(f"{o}.strides", "ptr", f"%{o}", _STRIDES),
            _field(f"{o}.by_table", "i64", f"%{o}.strides", 8 * by_table),
            _field(f"{o}.by_line", "i64", f"%{o}.strides", 8 * by_line),
        ]
        before.append(runtime.offset(f"{o}.block", f"%{o}.data", "%first", f"%{o}.by_table"))
        addresses = [address for each in operand.buffers for address in circuit.addresses(each)]
        size = operand.buffers[0].dtype.itemsize if addresses else 1
        store = f"store{size}"
        if operand.table_first and size == 1 and len(addresses) >= 16:
            store = "scale" if scaled else "transpose"
        loaded = set() if operand.is_result else circuit.live
        for routine, wanted, lines in (
            (f"load{size}", loaded, before),
            (store, circuit.changed, after),
        ):
            for line, count in _runs(addresses, wanted, size):
                at, factors = (
                    f"{o}.{routine}.{line}",
                    f"%o{len(operands)}.data" if scaled else "null",
                )
                lines += [
                    runtime.offset(at, f"%{o}.block", str(line), f"%{o}.by_line"),
                    f"%{at}.w = getelementptr i8, ptr %w, i64 {addresses[line] * lanes}",
                    f"call void @{routine}(ptr %{at}.w, ptr %{at}, i64 %{o}.by_line, "
                    f"i64 %{o}.by_table, i64 {count}, i64 %tables, ptr {factors})",
                ]
    block = [
        "%left = sub i64 %stop, %first",
        f"%tables = call i64 @llvm.umin.i64(i64 %left, i64 {lanes})",
        "%unused = sub i64 64, %tables\n%used = lshr i64 -1, %unused",
        *before,
        "call void @block(ptr %w, i64 %used)",
        *after,
    ]
    lines = [
        runtime.DECLARATIONS + assemble(circuit, lanes, jit.SHUFFLES),
        f"define void @{name}(i64 %start, i64 %stop, ptr %operands) nounwind {{",
        f"%w = alloca [{circuit.size * lanes} x i8], align 64",
        *setup,
        runtime.loop("first", "%stop", "\n".join(block), "%start", lanes),
        "ret void\n}",
    ]
    return "\n".join(lines)


def _field(name: str, kind: str, pointer: str, offset: int) -> str:
    at = f"%{name}.at = getelementptr i8, ptr {pointer}, i64 {offset}"
    return f"{at}\n%{name} = load {kind}, ptr %{name}.at"


def _runs(addresses: list[int], wanted: set[Any], size: int) -> Iterator[tuple[int, int]]:
    """The first line and the length of each run of wanted lines that lie one after another."""
    line = 0
    while line < len(addresses):
        first = line
        while (
            addresses[line : line + 1] == [addresses[first] + (line - first) * size]
            and addresses[line] in wanted
        ):
            line += 1
        if line > first:
            yield first, line - first
        line += line == first
