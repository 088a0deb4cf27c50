"""A function of a State and of other arrays of tables, compiled."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from nimmt_env.backends import jit, runtime
from nimmt_env.backends.assembly import assemble
from nimmt_env.backends.circuit import Circuit
from nimmt_env.backends.threads import GRAIN, share
from nimmt_env.engine.programs import Spec, trace
from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import State, fields_of
from nimmt_env.engine.variants import game_of
from nimmt_env.plumbing import Array
from nimmt_env.tracing import Buffer, Program, spelt, tree_map

# Where C finds an array's data and strides, which numpy's ABI fixes.
_DATA, _STRIDES = object.__basicsize__, object.__basicsize__ + 24


class _Operand(NamedTuple):
    """An array that a kernel is called with, and the buffers whose lines it holds."""

    buffers: list[Buffer]
    axes: int
    is_result: bool = False
    table_first: bool = False


class Kernel:
    """Called as `function` is, with arrays of the given `specs` and of any strides.

    With `table_first`, its results have the table axis first. `run(start, stop, operands)` takes
    the state's data and counters, the arrays, and arrays for the results, and checks nothing. If it
    is `scaled`, its one result is 16 or more bytes a table, which it multiplies by a last operand
    of as many floats.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        rules: Rules,
        *specs: Spec,
        table_first: bool = False,
        scaled: bool = False,
    ) -> None:
        program, self._tree = trace(function, rules, *specs, compiled=True)
        self._first = table_first
        self._flat = type(self._tree) is tuple and self._tree == (*range(len(program.results)),)
        self._results = [(r.shape[:-1], r.dtype) for r in program.results]
        fields = dict(zip(fields_of(game_of(rules).fields), program.inputs, strict=False))
        counters = [fields.pop(name) for name in ("scores", "table", "game", "round")]
        arrays = program.inputs[len(program.inputs) - len(specs) :]
        operands = [_Operand([*fields.values()], 2), _Operand(counters, 2)]
        operands += [_Operand([each], len(each.shape)) for each in arrays]
        operands += [_Operand([r], len(r.shape), True, table_first) for r in program.results]
        key = spelt((program, operands, scaled, _DATA)).encode()
        self.run = jit.kernel(key, lambda name: _text(name, program, operands, scaled))

    def __call__(self, state: State, *arrays: Array, threads: int = 1, grain: int = GRAIN) -> Any:
        """A thread takes a multiple of `grain` tables."""
        size, results = state.size, []
        for shape, dtype in self._results:
            results.append(np.empty((size, *shape) if self._first else (*shape, size), dtype))
        operands = state.data, state.counters, *arrays, *results
        if threads > 1:
            share(self.run, size, grain, threads, operands)
        elif size:
            self.run(0, size, operands)
        if self._tree == 0:
            return results[0]
        return results if self._flat else tree_map(results.__getitem__, self._tree)


def _text(name: str, program: Program, operands: list[_Operand], scaled: bool) -> str:
    """The function that copies each block of tables in, runs the circuit, and copies it out.

    The state's matrix is the first operand. A whole block of it is used where it lies.
    """
    inputs = [buffer for each in operands if not each.is_result for buffer in each.buffers]
    circuit, lanes = Circuit(program._replace(inputs=inputs)), jit.LANES
    height = circuit.addresses(operands[0].buffers[-1]).stop
    found = [_find(number, each) for number, each in enumerate(operands)]
    factors = "%factors" if scaled else "null"
    if scaled:
        found.append(f"\n    %last = call ptr @item(ptr %operands, i64 {len(operands)})")
        found.append(_field("factors", "ptr", "%last", _DATA))
    blocks = (
        runtime.offset(f"o{number}.block", f"%o{number}.data", "%first", f"%o{number}.by_table")
        for number in range(len(operands))
    )
    loads, stores = (
        ["\n".join(_moves(way, n, each, circuit, factors)) for n, each in enumerate(operands)]
        for way in ("load", "store")
    )
    one_block = f"""
    %left = sub i64 %stop, %first
    %tables = call i64 @llvm.umin.i64(i64 %left, i64 {lanes})
    %unused = sub i64 64, %tables
    %used = lshr i64 -1, %unused
    {"".join(blocks)}
    {"".join(loads[1:])}
    %full = icmp eq i64 %tables, {lanes}
    %dense = icmp eq i64 %o0.by_table, 1
    %whole = and i1 %full, %dense
    br i1 %whole, label %in_place, label %copied
in_place:
    call void @block(ptr %w, ptr %o0.block, i64 %o0.by_line, i64 %used)
    br label %results
copied: {loads[0]}
    call void @block(ptr %w, ptr %w, i64 {lanes}, i64 %used)
    {stores[0]}
    br label %results
results: {"".join(stores[1:])}"""
    return f"""{runtime.DECLARATIONS}{assemble(circuit, height, lanes, jit.SHUFFLES)}
define void @{name}(i64 %start, i64 %stop, ptr %operands) nounwind {{
    %w = alloca [{circuit.size * lanes} x i8], align 64
    {"".join(found)}
    {runtime.loop("first", "%stop", one_block, "%start", lanes)}
    ret void
}}"""


def _find(number: int, operand: _Operand) -> str:
    o, last = f"o{number}", operand.axes - 1
    by_table, by_line = (0, last) if operand.table_first else (last, max(last - 1, 0))
    return (
        f"\n    %{o} = call ptr @item(ptr %operands, i64 {number})"
        + _field(f"{o}.data", "ptr", f"%{o}", _DATA)
        + _field(f"{o}.strides", "ptr", f"%{o}", _STRIDES)
        + _field(f"{o}.by_table", "i64", f"%{o}.strides", 8 * by_table)
        + _field(f"{o}.by_line", "i64", f"%{o}.strides", 8 * by_line)
    )


def _field(name: str, kind: str, pointer: str, offset: int) -> str:
    return f"""
    %{name}.at = getelementptr i8, ptr {pointer}, i64 {offset}
    %{name} = load {kind}, ptr %{name}.at"""


def _moves(
    way: str, number: int, operand: _Operand, circuit: Circuit, factors: str
) -> Iterator[str]:
    """A call for each run of the operand's lines that the circuit needs, or changes."""
    addresses = [address for each in operand.buffers for address in circuit.addresses(each)]
    o, size = f"o{number}", operand.buffers[0].dtype.itemsize
    wanted = circuit.changed if way == "store" else () if operand.is_result else circuit.live
    routine = f"{way}{size}"
    if operand.table_first and size == 1 and len(addresses) >= 16:
        routine = "transpose" if factors == "null" else "scale"
    for needed, run in groupby(enumerate(addresses), lambda each: each[1] in wanted):
        (line, address), *rest = run
        if needed:
            at = f"{o}.{way}{line}"
            yield f"""{runtime.offset(at, f"%{o}.block", str(line), f"%{o}.by_line")}
    %{at}.w = getelementptr i8, ptr %w, i64 {address * jit.LANES}
    call void @{routine}(ptr %{at}.w, ptr %{at}, i64 %{o}.by_line, i64 %{o}.by_table,
        i64 {1 + len(rest)}, i64 %tables, ptr {factors})"""
