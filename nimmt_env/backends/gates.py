"""Gates: each is one operation on one number of every table. Equal ones are made only once."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

FLAG, FLOAT = "b1", "f4"  # types are spelt as in numpy: the kind, and the bytes
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_COMMUTING = {"add", "multiply", "minimum", "maximum", "equal", "not_equal"}
_COMMUTING |= {"bitwise_and", "bitwise_or", "bitwise_xor"}
_ZERO_IS_NEUTRAL = {"add", "subtract", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"}


@dataclass(eq=False, slots=True)
class Gate:
    """Besides the statements' names, `op` is "constant", "load" or "spread": a flag in all bits."""

    op: str
    type: str
    block: "Block"
    args: tuple["Gate", ...] = ()
    value: Any = None  # of a constant; the addresses of a load; the table of a look-up


@dataclass(eq=False)
class Block:
    """A function's body, or a loop's. Where `test` holds nowhere, it ends or skips a lap."""

    parent: "Block | None" = None
    laps: int = 1
    skips: bool = False
    test: Gate | None = None
    opening: list[Any] = field(default_factory=list)  # the steps before the test
    steps: list[Any] = field(default_factory=list)
    gates: dict[tuple[Any, ...], Gate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.depth: int = self.parent.depth + 1 if self.parent else 0
        # Work that is the same in every lap moves out of a loop, but not out of a branch.
        self.outermost: Block = self.parent.outermost if self.parent and self.laps > 1 else self


class Gates:
    """Makes gates for the current `block`, and works out what it can without them."""

    def __init__(self) -> None:
        self.block = self.root = Block()
        self._constants: dict[tuple[float, str], Gate] = {}

    def constant(self, value: float, type: str) -> Gate:
        value = float(value) if type == FLOAT else int(value)
        if (key := (value, type)) not in self._constants:
            self._constants[key] = Gate("constant", type, self.root, (), value)
        return self._constants[key]

    def make(self, op: str, type: str, *args: Gate, value: Any = None) -> Gate:
        block = self.block.outermost
        for arg in args:
            block = arg.block if arg.block.depth > block.depth else block
        if (key := (op, type, args, value)) not in block.gates:
            block.gates[key] = Gate(op, type, block, args, value)
        return block.gates[key]

    def cast(self, type: str, x: Gate) -> Gate:
        if x.type == type:
            return x
        if x.op == "constant":
            return self.constant(np.array(x.value, x.type).astype(type).item(), type)
        if flag := _flag_in(x):
            return self.cast(type, flag)
        if type == FLAG:
            return self.binary("not_equal", x, self.constant(0, x.type))
        return self.make("copy", type, x)

    def where(self, flag: Gate, yes: Gate, no: Gate) -> Gate:
        if flag.op == "constant" or yes is no:
            return yes if flag.value else no
        if _is(no, 0):
            return self.binary("bitwise_and", self._spread(flag, yes.type), yes)
        if _is(yes, 0):
            return self.where(self.binary("bitwise_xor", flag, self.constant(1, FLAG)), no, yes)
        return self.make("where", yes.type, flag, yes, no)

    def look_up(self, table: bytes, type: str, index: Gate) -> Gate:
        if index.op == "constant":
            return self.constant(table[index.value], type)
        return self.cast(type, self.make("look_up", "u1", self.cast("u1", index), value=table))

    def binary(self, op: str, x: Gate, y: Gate) -> Gate:
        type = FLAG if op in COMPARISONS else x.type
        if x.op == y.op == "constant":
            numbers = np.array([[x.value], [y.value]], x.type)
            return self.constant(getattr(np, op)(*numbers).item(), type)
        if op in _COMMUTING and (x.op == "constant" or (_flag_in(x) and y.op != "constant")):
            x, y = y, x
        return self._simplified(op, x, y) or self.make(op, type, x, y)

    def _simplified(self, op: str, x: Gate, y: Gate) -> Gate | None:
        if y.op == "constant" and x.type != FLOAT:
            unsigned = x.type[0] != "i"
            if y.value == 0:
                if op in _ZERO_IS_NEUTRAL or (op == "maximum" and unsigned):
                    return x
                if op in ("multiply", "bitwise_and") or (op == "minimum" and unsigned):
                    return y
            if y.value == 1 and op in ("multiply", "floor_divide"):
                return x
            if unsigned and y.value == (1 if x.type == FLAG else 256 ** int(x.type[1]) - 1):
                if op in ("bitwise_and", "minimum"):
                    return x
                if op in ("bitwise_or", "maximum"):
                    return y
        if op == "multiply":
            for one, other in ((x, y), (y, x)):
                if flag := _flag_in(one):
                    return self.where(flag, other, self.constant(0, x.type))
        if (
            op in ("add", "subtract") and x.type != FLOAT and (flag := _flag_in(y))
        ):  # all bits make -1
            return self.binary("subtract" if op == "add" else "add", x, self._spread(flag, x.type))
        return None

    def _spread(self, flag: Gate, type: str) -> Gate:
        return flag if type == FLAG else self.make("spread", type, flag)


def _is(gate: Gate, value: int) -> bool:
    return gate.op == "constant" and gate.value == value


def _flag_in(gate: Gate) -> Gate | None:
    """The flag, if `gate` is one as the number 0 or 1."""
    return gate.args[0] if gate.op == "copy" and gate.args[0].type == FLAG else None
