"""A Circuit in LLVM's language. Each gate is a vector, with a lane for each table of a block.

A flag is a byte of all ones or all zeros, and 1 or 0 in the workspace. A float is kept as its bits.
"""

from collections import defaultdict
from itertools import count

import numpy as np

from nimmt_env.backends.circuit import Circuit, Deal, Store
from nimmt_env.backends.gates import COMPARISONS, FLAG, FLOAT, Block, Gate

_INSTRUCTIONS = {"add": "add", "subtract": "sub", "multiply": "mul"}
_INSTRUCTIONS |= {"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"}
_OF_FLOATS = "add", "subtract", "multiply", "divide", "sqrt", "minimum", "maximum"
_CONDITIONS = dict(zip(COMPARISONS, ("eq", "ne", "lt", "le", "gt", "ge"), strict=True))


def assemble(circuit: Circuit, height: int, lanes: int, shuffles: bool) -> str:
    """The function `@block(workspace, matrix, its stride, a bit for each lane in use)`.

    The first `height` addresses are the matrix's lines. With `shuffles`, it may use x86's byte
    shuffle of that many lanes.
    """
    writer = _Writer(circuit, height, lanes, shuffles)
    body = writer.body(circuit.root, "%used")
    head = "define internal void @block(ptr %w, ptr %m, i64 %stride, i64 %used) noinline nounwind {"
    return "\n".join([*sorted(writer.declarations), head, *body, "ret void\n}\n"])


class _Writer:
    def __init__(self, circuit: Circuit, height: int, lanes: int, shuffles: bool) -> None:
        self._live, self._height, self._lanes, self._shuffles = (
            circuit.live,
            height,
            lanes,
            shuffles,
        )
        self._names: dict[Gate, str] = {}
        self._lines: dict[Block, list[str]] = defaultdict(list)
        self._laps: dict[Block, str] = {}
        self._numbers, self.declarations = count(), set[str]()

    def _line(self, block: Block, text: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines[block].append(f"{name} = {text}")
        return name

    def _vector(self, type: str) -> str:
        return f"<{self._lanes} x i{8 * int(type[1])}>"

    def _splat(self, value: int, type: str) -> str:
        value = int(np.float32(value).view(np.int32)) if type == FLOAT else value
        return f"splat (i{8 * int(type[1])} {-value if type == FLAG else value})"

    def _call(self, block: Block, function: str, vector: str, *args: str) -> str:
        self.declarations.add(f"declare {vector} @{function}({', '.join([vector] * len(args))})")
        given = ", ".join(f"{vector} {arg}" for arg in args)
        return self._line(block, f"call {vector} @{function}({given})")

    # Steps.

    def body(self, block: Block, used: str) -> list[str]:
        lines = self._lines[block]
        for step in block.steps:
            if isinstance(step, Store) and step.earlier and step.earlier in self._live:
                self._name(step.earlier)
            if step not in self._live:
                continue
            if isinstance(step, Store):
                self._store(step)
            elif isinstance(step, Deal):
                places = (self._pointer(block, each[:1]) for each in (*step.args, step.addresses))
                given = ", ".join(f"ptr {each}" for each in places)
                lines.append(f"call void @deal({given}, i64 {len(step.addresses)}, i64 {used})")
            else:
                loop = self._loop(step, used)  # which may first add gates to this block
                lines += loop
        return lines

    def _loop(self, block: Block, used: str) -> list[str]:
        assert block.test
        n, lanes, lines = f"l{next(self._numbers)}", self._lanes, self._lines[block]
        self._laps[block] = f"%{n}.lap"
        for step in filter(self._live.__contains__, block.opening):
            self._store(step)
        bits = self._line(
            block, f"bitcast <{lanes} x i1> {self._bits(block, block.test)} to i{lanes}"
        )
        bits = self._line(block, f"zext i{lanes} {bits} to i64") if lanes < 64 else bits
        used = self._line(block, f"and i64 {bits}, {used}")
        going = self._line(block, f"icmp ne i64 {used}, 0")
        otherwise = "next" if block.skips else "end"
        lines.append(f"br i1 {going}, label %{n}.body, label %{n}.{otherwise}\n{n}.body:")
        return [
            f"br label %{n}\n{n}:\nbr label %{n}.test\n{n}.test:",
            f"%{n}.lap = phi i64 [0, %{n}], [%{n}.laps, %{n}.next]",
            *self.body(block, used),
            f"br label %{n}.next\n{n}.next:\n%{n}.laps = add i64 %{n}.lap, 1",
            f"%{n}.more = icmp ult i64 %{n}.laps, {block.laps}" if block.laps > 1 else "",
            f"br i1 {f'%{n}.more' if block.laps > 1 else 'false'}, label %{n}.test, label %{n}.end",
            f"{n}.end:",
        ]

    def _pointer(self, block: Block, addresses: range) -> str:
        if addresses[0] < self._height:
            offset = self._line(block, f"mul i64 %stride, {addresses[0]}")
            return self._line(block, f"getelementptr i8, ptr %m, i64 {offset}")
        base = "%w"
        if len(addresses) > 1:
            line = f"[{addresses.step * self._lanes} x i8]"
            base = self._line(block, f"getelementptr {line}, ptr %w, i64 {self._laps[block]}")
        return self._line(block, f"getelementptr i8, ptr {base}, i64 {addresses[0] * self._lanes}")

    def _store(self, step: Store) -> None:
        assert step.gate
        value, vector = self._name(step.gate), self._vector(step.gate.type)
        if step.gate.type == FLAG:
            value = self._line(step.block, f"and {vector} {value}, splat (i8 1)")
        pointer = self._pointer(step.block, step.addresses)
        self._lines[step.block].append(f"store {vector} {value}, ptr {pointer}, align 1")

    # Gates.

    def _name(self, wanted: Gate) -> str:
        """Write a gate just before its first use, so that few values are held at once."""
        names, waiting = self._names, [wanted]
        while waiting:
            if missing := [arg for arg in waiting[-1].args if arg not in names]:
                waiting += missing[::-1]
            elif (gate := waiting.pop()) not in names:
                names[gate] = self._gate(gate, *(names[arg] for arg in gate.args))
        return names[wanted]

    def _bits(self, block: Block, flag: Gate) -> str:
        return self._line(
            block, f"icmp slt {self._vector(FLAG)} {self._name(flag)}, zeroinitializer"
        )

    def _compare(self, block: Block, condition: str, type: str, x: str, y: str) -> str:
        bits = self._line(block, f"icmp {condition} {self._vector(type)} {x}, {y}")
        return self._line(block, f"sext <{self._lanes} x i1> {bits} to {self._vector(FLAG)}")

    def _gate(self, gate: Gate, x: str = "", y: str = "", z: str = "") -> str:
        op, block, vector = gate.op, gate.block, self._vector(gate.type)
        source = gate.args[0].type if gate.args else gate.type
        sign = "s" if source[0] == "i" else "u"
        if source == FLOAT and op in (*_OF_FLOATS, *_CONDITIONS, "copy"):
            return self._of_floats(gate, *filter(None, (x, y)))
        if op in _INSTRUCTIONS:
            return self._line(block, f"{_INSTRUCTIONS[op]} {vector} {x}, {y}")
        if op in _CONDITIONS:
            return self._compare(
                block, sign * (op not in COMPARISONS[:2]) + _CONDITIONS[op], source, x, y
            )
        match op:
            case "constant":
                return self._splat(gate.value, gate.type)
            case "load":
                pointer = self._pointer(block, gate.value)
                x = self._line(block, f"load {vector}, ptr {pointer}, align 1")
                return (
                    self._compare(block, "sgt", FLAG, x, "zeroinitializer") if source == FLAG else x
                )
            case "minimum" | "maximum":
                name = f"llvm.{sign}{op[:3]}.v{self._lanes}i{8 * int(source[1])}"
                return self._call(block, name, vector, x, y)
            case "where":
                bits = f"<{self._lanes} x i1> {self._bits(block, gate.args[0])}"
                return self._line(block, f"select {bits}, {vector} {y}, {vector} {z}")
            case "copy" | "spread":
                if op == "copy" and source == FLAG:
                    x = self._line(block, f"and {self._vector(FLAG)} {x}, splat (i8 1)")
                return self._cast(gate, x, "s" if op == "spread" else sign)
            case "look_up":
                return self._look_up(gate, x)
            case "floor_divide":
                return self._divide(gate, x, y)
        return self._shift(gate, x, y)

    def _of_floats(self, gate: Gate, *bits: str) -> str:
        """Each operation rounds as numpy's does. A NaN may not spread as it does there."""
        op, block, floats = gate.op, gate.block, f"<{self._lanes} x float>"
        args = [self._line(block, f"bitcast {self._vector(FLOAT)} {x} to {floats}") for x in bits]
        both, flags = f"{floats} {', '.join(args)}", f"<{self._lanes} x i1>"
        if op == "copy":
            whole = self._line(block, f"fptosi {both} to {self._vector('i4')}")
            return self._cast(gate, self._line(block, f"freeze {self._vector('i4')} {whole}"), "s")
        if op in _CONDITIONS:
            holds = self._line(block, f"fcmp o{_CONDITIONS[op]} {both}")
            return self._line(block, f"sext {flags} {holds} to {self._vector(FLAG)}")
        if op == "sqrt":
            found = self._call(block, f"llvm.sqrt.v{self._lanes}f32", floats, *args)
        elif op in ("minimum", "maximum"):
            first = self._line(block, f"fcmp o{'lt' if op == 'minimum' else 'gt'} {both}")
            found = self._line(
                block, f"select {flags} {first}, {floats} {args[0]}, {floats} {args[1]}"
            )
        else:
            found = self._line(block, f"f{op[:3]} {both}")
        return self._line(block, f"bitcast {floats} {found} to {self._vector(FLOAT)}")

    def _cast(self, gate: Gate, x: str, sign: str) -> str:
        source, vector = gate.args[0].type, self._vector(gate.type)
        given = f"{self._vector(source)} {x}"
        if gate.type == FLOAT and gate.op == "copy":
            x = self._line(gate.block, f"{sign}itofp {given} to <{self._lanes} x float>")
            return self._line(gate.block, f"bitcast <{self._lanes} x float> {x} to {vector}")
        if source[1] == gate.type[1]:
            return x
        how = "trunc" if source[1] > gate.type[1] else "sext" if sign == "s" else "zext"
        return self._line(gate.block, f"{how} {given} to {vector}")

    def _divide(self, gate: Gate, x: str, y: str) -> str:
        """numpy rounds down. The bits of a number below 0 are flipped before and after."""
        block, vector = gate.block, self._vector(gate.type)
        if gate.type[0] != "i":
            return self._line(block, f"udiv {vector} {x}, {y}")
        top = self._splat(8 * int(gate.type[1]) - 1, gate.type)
        signs = self._line(block, f"ashr {vector} {x}, {top}")
        x = self._line(block, f"xor {vector} {x}, {signs}")
        x = self._line(block, f"udiv {vector} {x}, {y}")
        return self._line(block, f"xor {vector} {x}, {signs}")

    def _shift(self, gate: Gate, x: str, y: str) -> str:
        """numpy shifts all the bits out, where LLVM leaves a shift that far undefined."""
        block, vector, bits = gate.block, self._vector(gate.type), 8 * int(gate.type[1])
        how = "shl" if gate.op == "left_shift" else "ashr" if gate.type[0] == "i" else "lshr"
        if gate.args[1].op == "constant" and 0 <= gate.args[1].value < bits:
            return self._line(block, f"{how} {vector} {x}, {y}")
        name, most = f"llvm.umin.v{self._lanes}i{bits}", self._splat(bits - 1, gate.type)
        near = self._call(block, name, vector, y, most)
        rest = self._line(block, f"sub {vector} {y}, {near}")
        rest = self._call(block, name, vector, rest, self._splat(1, gate.type))
        return self._line(
            block, f"{how} {vector} {self._line(block, f'{how} {vector} {x}, {near}')}, {rest}"
        )

    def _look_up(self, gate: Gate, index: str) -> str:
        """Each entry flips the bits in which it differs from an earlier one."""
        block, vector, table = gate.block, self._vector("u1"), np.frombuffer(gate.value, np.uint8)
        if self._shuffles and len(table) <= 128:  # sixteen at once; an index below 0 gives 0
            name = "llvm.x86.avx2.pshuf.b" if self._lanes == 32 else "llvm.x86.avx512.pshuf.b.512"
            lines = np.pad(table, (16, -len(table) % 16)).reshape(-1, 16)
            found = "zeroinitializer"
            for flips in np.tile(lines[1:] ^ lines[:-1], self._lanes // 16).tolist():
                entries = "<" + ", ".join(f"i8 {each}" for each in flips) + ">"
                flipped = self._call(block, name, vector, entries, index)
                found = self._line(block, f"xor {vector} {found}, {flipped}")
                index = self._line(block, f"sub {vector} {index}, splat (i8 16)")
            return found
        usual = int(np.bincount(table).argmax())
        found = self._splat(usual, "u1")
        for place in np.flatnonzero(table != usual).tolist():
            here = self._compare(block, "eq", "u1", index, self._splat(place, "u1"))
            flips = self._line(block, f"and {vector} {here}, splat (i8 {table[place] ^ usual})")
            found = self._line(block, f"xor {vector} {found}, {flips}")
        return found
