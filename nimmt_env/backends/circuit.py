"""A Program as a circuit: gates, and the loads, stores and loops that carry their values.

Each array becomes a numpy array of gates, so numpy does the slicing and the broadcasting. A value
goes to the workspace only if it is an input or a result, or if a loop changes it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from nimmt_env.backends.gates import Block, Gate, Gates
from nimmt_env.plumbing import Array
from nimmt_env.tracing import Buffer, Program, Ref, Statement, Value, written


@dataclass(eq=False)
class Store:
    """Addresses count bytes of one table. Several are those of the block's laps, in turn."""

    block: Block
    addresses: range
    gate: Gate | None  # None if nothing has changed
    earlier: Gate | None = None  # a load of what is there, which must come first


@dataclass(eq=False)
class Deal:
    """`chance.deal`, from the addresses of its arguments to those of the cards."""

    block: Block
    addresses: range
    args: list[range]


class Circuit:
    def __init__(self, program: Program) -> None:
        self._gates, self.size = Gates(), 0
        self._addresses: dict[Buffer, range] = {}
        self._values: dict[Buffer, Array] = {}
        self._loads: dict[Buffer, Array] = {}  # of what the workspace holds
        self._writers: dict[int, list[Store | Deal]] = defaultdict(list)
        self.root, self._carried = self._gates.root, program.inputs

        self._reload(program.inputs)
        self._run(program.body)
        self._store([*program.inputs, *program.results])
        given = (a for each in (*program.inputs, *program.results) for a in self.addresses(each))
        self.changed = {address for address in given if self._writers[address]}
        self.live: set[Any] = set()  # gates, steps and addresses
        self._mark(self.changed)

    def addresses(self, buffer: Buffer) -> range:
        if buffer not in self._addresses:
            start, step = self.size, buffer.dtype.itemsize
            self.size += prod(buffer.shape) * step
            self._addresses[buffer] = range(start, self.size, step)
        return self._addresses[buffer]

    def _run(self, body: Sequence[Statement]) -> None:
        for statement in body:
            if statement.name == "write":
                self._write(statement.args[0], self._read(statement.args[1]))  # type: ignore[arg-type]
            elif statement.name in ("while", "each", "deal"):
                getattr(self, f"_{statement.name}")(statement)
            else:
                (out,), args = statement.outs, map(self._read, statement.args)
                self._set(out, self._apply(statement, _type(out), *args))

    def _apply(self, statement: Statement, type: str, *args: Array) -> Array:
        gates, option = self._gates, statement.option
        match statement.name:
            case "copy":
                return args[0]
            case "concatenate":
                return np.concatenate(args, option)
            case "sqrt":
                return _map(partial(gates.make, "sqrt", type), *args)
            case "where":
                return _map(gates.where, *args)
            case "look_up":
                return _map(partial(gates.look_up, option.tobytes(), type), *args)
            case "reduce":
                combine = np.frompyfunc(partial(gates.binary, option[0]), 2, 1)
                return combine.reduce(args[0], option[1], keepdims=True)
        return _map(partial(gates.binary, statement.name), *args)

    # Arrays of gates.

    def _cast(self, gates: Array, like: Ref | Buffer) -> Array:
        if not gates.size or gates.flat[0].type == _type(like):
            return gates
        return _map(partial(self._gates.cast, _type(like)), gates)

    def _read(self, value: Value) -> Array:
        if isinstance(value, Ref):
            return self._cast(value.follow(self._values[value.buffer]), value)
        return _map(partial(self._gates.constant, type=_type(value)), value)

    def _set(self, buffer: Buffer, gates: Array) -> None:
        self._values[buffer] = np.broadcast_to(self._cast(gates, buffer), buffer.shape).copy()

    def _write(self, target: Ref, gates: Array) -> None:
        values = self._values[target.buffer]
        places = target.follow(np.arange(values.size).reshape(values.shape))
        values.reshape(-1)[places] = self._cast(self._cast(gates, target), target.buffer).copy()

    # The workspace.

    def _step(self, step: Store | Deal) -> None:
        step.block.steps.append(step)
        if isinstance(step, Deal) or step.gate:
            for address in step.addresses:
                self._writers[address].append(step)

    def _store(self, buffers: Iterable[Buffer]) -> None:
        for buffer in buffers:
            gates, addresses = self._values[buffer], self.addresses(buffer)
            loads = self._loads[buffer].flat if buffer in self._loads else [None] * gates.size
            for address, gate, load in zip(addresses, gates.flat, loads, strict=True):
                at = range(address, address + 1)
                self._step(Store(self._gates.block, at, None if gate is load else gate, load))

    def _load(self, buffer: Buffer, addresses: Iterable[range]) -> Array:
        loads = [Gate("load", _type(buffer), self._gates.block, (), each) for each in addresses]
        return np.array(loads, object).reshape(buffer.shape)

    def _reload(self, buffers: Iterable[Buffer]) -> None:
        for buffer in buffers:
            loads = self._load(buffer, (range(at, at + 1) for at in self.addresses(buffer)))
            self._loads[buffer], self._values[buffer] = loads, loads.copy()

    def _is_changed(self, buffer: Buffer) -> bool:
        return bool((self._values[buffer] != self._loads[buffer]).any())

    def _laid_out(self, gates: Array, like: Any) -> range:
        """The addresses of a copy in the workspace."""
        self._set(buffer := Buffer(gates.shape, like.dtype), gates)
        self._store([buffer])
        return self.addresses(buffer)

    # Loops.

    def _loop(self, block: Block, body: Sequence[Statement], begin: Any, end: Any = None) -> None:
        """`begin` gives each lap's test, and `end` ends the lap."""
        outer = self._gates.block
        carried = [each for each in dict.fromkeys(written(body)) if each in self._values]
        # What the outer block must store in the end is stored now, and not held across this loop.
        stored, self._carried = dict.fromkeys([*carried, *(outers := self._carried)]), carried
        self._store(stored)
        self._reload(each for each in stored if each not in carried and self._is_changed(each))
        outer.steps.append(block)
        self._gates.block = block
        self._reload(carried)
        block.test = reduce(partial(self._gates.binary, "bitwise_or"), begin().flat)
        block.opening, block.steps = block.steps, []
        self._run(body)
        self._store(carried)
        if end:
            end()
        self._gates.block, self._carried = outer, outers
        self._reload(carried)

    def _while(self, loop: Statement) -> None:
        block = Block(self._gates.block, loop.option)
        self._loop(block, loop.body, lambda: self._read(loop.args[0]))

    def _each(self, loop: Statement) -> None:
        (lines, results), given = loop.option, [*map(self._read, loop.args)]
        block = Block(self._gates.block, laps := len(given[0]), skips=True)
        sources = [*map(self._laid_out, given, loop.args)]

        def by_lap(addresses: range) -> list[range]:
            size = len(addresses) // laps
            return [addresses[place::size] for place in range(size)]

        def give(out: Buffer, gates: Array) -> None:
            for addresses, gate in zip(by_lap(self.addresses(out)), gates.flat, strict=True):
                self._step(Store(block, addresses, gate))

        def begin() -> Array:
            for result, out in zip(results, loop.outs, strict=True):  # in case it is skipped
                give(out, self._read(np.zeros(result.shape, out.dtype)))
            for line, source in zip(lines, sources, strict=True):
                self._values[line] = self._load(line, by_lap(source))
            return self._values[lines[0]]

        def end() -> None:
            for result, out in zip(results, loop.outs, strict=True):
                give(out, self._values[result])

        self._loop(block, loop.body, begin, end)
        self._reload(loop.outs)

    def _deal(self, statement: Statement) -> None:
        given, (cards,) = [*map(self._read, statement.args)], statement.outs
        given[0] = np.resize(given[0], (max(len(given[0]), len(given[2])), 1))  # never overrun
        args = [*map(self._laid_out, given, statement.args)]
        self._step(Deal(self._gates.block, self.addresses(cards), args))
        self._reload([cards])

    def _mark(self, addresses: Iterable[int]) -> None:
        """Find all that the values at these addresses depend on."""
        waiting: list[Any] = list(addresses)
        while waiting:
            if (item := waiting.pop()) in self.live or item is None:
                continue
            self.live.add(item)
            if isinstance(item, Gate):
                waiting += item.value if item.op == "load" else item.args
            elif isinstance(item, int):
                waiting += self._writers[item]
            elif isinstance(item, Store):
                waiting += item.gate, item.block
            elif isinstance(item, Deal):
                waiting += item.block, *(address for each in item.args for address in each)
            else:
                waiting += item.test, item.parent


def _type(of: Any) -> str:
    return str(of.dtype.str[1:])


def _map(function: Callable[..., Gate], *arrays: Array) -> Array:
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object)
