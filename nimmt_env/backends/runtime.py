"""The few routines that circuits need and cannot be: moving bytes, and shuffling a pile.

They are in LLVM's language. The workspace has a line of `lanes` numbers for each address. A routine
that moves lines takes the workspace, the array, its two strides, and the lines and tables.
"""

from nimmt_env.engine.chance import GOLDEN, MIX_1, MIX_2

_MOVING = "ptr %w, ptr %array, i64 %by_line, i64 %by_table, i64 %lines, i64 %tables, ptr %factors"
_SIZES = (1, 2, 4, 8)
_NAMES = [f"{way}{size}" for way in ("load", "store") for size in _SIZES] + ["transpose", "scale"]
DECLARATIONS = "".join(f"declare void @{name}({_MOVING})\n" for name in _NAMES)
DECLARATIONS += "declare void @deal(ptr, ptr, ptr, ptr, ptr, i64, i64)\n"
DECLARATIONS += "declare ptr @item(ptr, i64)\n"
_ITEM = f"""
define ptr @item(ptr %tuple, i64 %index) nounwind {{
    %items = getelementptr i8, ptr %tuple, i64 {tuple.__basicsize__}
    %at = getelementptr ptr, ptr %items, i64 %index
    %item = load ptr, ptr %at
    ret ptr %item
}}"""


def loop(name: str, stop: str, body: str, start: str = "0", step: int = 1) -> str:
    """`for name in range(start, stop, step)`, which must not be empty."""
    return f"""
    br label %{name}.first
{name}.first:
    br label %{name}.lap
{name}.lap:
    %{name} = phi i64 [{start}, %{name}.first], [%{name}.after, %{name}.next]
    {body}
    br label %{name}.next
{name}.next:
    %{name}.after = add i64 %{name}, {step}
    %{name}.more = icmp slt i64 %{name}.after, {stop}
    br i1 %{name}.more, label %{name}.lap, label %{name}.end
{name}.end:"""


def offset(name: str, pointer: str, index: str, stride: str | int) -> str:
    return f"""
    %{name}.by = mul i64 {index}, {stride}
    %{name} = getelementptr i8, ptr {pointer}, i64 %{name}.by"""


def routines(lanes: int) -> str:
    moves = (_move(way, size, lanes) for way in ("load", "store") for size in _SIZES)
    return "".join([_ITEM, *moves, _transpose(lanes, False), _transpose(lanes, True), _deal(lanes)])


def _move(way: str, size: int, lanes: int) -> str:
    """Whole lines at once where the tables lie side by side, and else number by number."""

    def copy(name: str, kind: str, ours: str, theirs: str, line: str) -> str:
        source, target = ("theirs", "ours") if way == "load" else ("ours", "theirs")
        return f"""{offset(f"{name}.ours", ours, line, lanes * size)}
    {offset(f"{name}.theirs", theirs, line, "%by_line")}
    %{name} = load {kind}, ptr %{name}.{source}, align 1
    store {kind} %{name}, ptr %{name}.{target}, align 1"""

    one_table = offset("lane", "%w", "%table", size) + offset(
        "its", "%array", "%table", "%by_table"
    )
    one_table += loop("j", "%lines", copy("number", f"i{8 * size}", "%lane", "%its", "%j"))
    return f"""
define void @{way}{size}({_MOVING}) nounwind {{
    %full = icmp eq i64 %tables, {lanes}
    %dense = icmp eq i64 %by_table, {size}
    %both = and i1 %full, %dense
    br i1 %both, label %whole, label %singly
whole: {loop("i", "%lines", copy("line", f"<{lanes * size} x i8>", "%w", "%array", "%i"))}
    ret void
singly: {loop("table", "%tables", one_table)}
    ret void
}}"""


def _transpose(lanes: int, scaled: bool) -> str:
    """Store 16 or more lines of bytes table by table; if `scaled`, as floats times `factors`.

    Four perfect shuffles transpose 16 lines, in each half of a vector of 32 tables.
    """
    text = ""
    for line in range(16):
        text += f"""
    %p{line} = getelementptr i8, ptr %corner, i64 {line * lanes}
    %s0.{line} = load <32 x i8>, ptr %p{line}"""
    for shuffle, line in ((shuffle, line) for shuffle in range(4) for line in range(16)):
        halves = (half + 8 * (line % 2) + n for half in (0, 16) for n in range(8))
        order = ", ".join(f"i32 {place}, i32 {place + 32}" for place in halves)
        pair = f"<32 x i8> %s{shuffle}.{line // 2}, <32 x i8> %s{shuffle}.{line // 2 + 8}"
        text += f"\n    %s{shuffle + 1}.{line} = shufflevector {pair}, <32 x i32> <{order}>"
    for line in range(16):
        text += f"""
    %q{line} = getelementptr <32 x i8>, ptr %tile, i64 {line}
    store <32 x i8> %s4.{line}, ptr %q{line}"""
    store = "store <16 x i8> %bytes, ptr %target, align 1"
    if scaled:
        store = """%floats = uitofp <16 x i8> %bytes to <16 x float>
    %scaled = fmul <16 x float> %floats, %sixteen
    store <16 x float> %scaled, ptr %target, align 1"""
        text += f"""{offset("theirs", "%factors", "%line", 4)}
    %sixteen = load <16 x float>, ptr %theirs, align 1"""
    one_table = f"""
    %low = and i64 %table, 15
    %half = and i64 %table, 16
    %in_tile = getelementptr <32 x i8>, ptr %tile, i64 %low, i64 %half
    %bytes = load <16 x i8>, ptr %in_tile
    {offset("target", "%column", "%table", "%by_table")}
    {store}"""
    sixteen_lines = f"""
    %line = call i64 @llvm.umin.i64(i64 %i, i64 %last)  ; so the last 16 may overlap
    {offset("corner", "%part", "%line", lanes)}
    {offset("column", "%array", "%line", "%by_line")}
    {text}
    {loop("table", "%stop", one_table, "%first")}"""
    some_tables = f"""
    %part = getelementptr i8, ptr %w, i64 %first
    %beyond = add i64 %first, 32
    %stop = call i64 @llvm.umin.i64(i64 %beyond, i64 %tables)
    {loop("i", "%lines", sixteen_lines, step=16)}"""
    return f"""
define void @{"scale" if scaled else "transpose"}({_MOVING}) nounwind {{
    %tile = alloca [16 x <32 x i8>]
    %last = sub i64 %lines, 16
    {loop("first", "%tables", some_tables, step=32)}
    ret void
}}"""


def _deal(lanes: int) -> str:
    """`chance.deal`, at each table that has a bit in `used`."""
    line = f"<{lanes} x i8>"
    one_place = f"""
    %flags.at = getelementptr {line}, ptr %places, i64 %place
    %flags = load {line}, ptr %flags.at
    %set = icmp ne {line} %flags, zeroinitializer
    %packed = bitcast <{lanes} x i1> %set to i{lanes}
    %bits = {"bitcast" if lanes == 64 else "zext"} i{lanes} %packed to i64
    %wanted = and i64 %bits, %used
    %dealt = getelementptr {line}, ptr %cards, i64 %place
    store {line} zeroinitializer, ptr %dealt
    %nowhere = icmp eq i64 %wanted, 0
    br i1 %nowhere, label %counted, label %draw
draw:
    %waiting = phi i64 [%wanted, %place.lap], [%others, %swap]
    %table = call i64 @llvm.cttz.i64(i64 %waiting, i1 true)
    {_byte("drawn", "%counts")}
    %spare.at = getelementptr i32, ptr %spares, i64 %table
    %second = trunc i64 %drawn to i1  ; one output serves two draws
    br i1 %second, label %recall, label %derive
recall:
    %spare = load i32, ptr %spare.at
    %lower = zext i32 %spare to i64
    br label %swap
derive:
    %key.at = getelementptr i64, ptr %keys, i64 %table
    %key = load i64, ptr %key.at
    %pair = lshr i64 %drawn, 1
    %label = add i64 %pair, 1
    %z0 = mul i64 %label, {GOLDEN}
    %z1 = add i64 %z0, %key
    %z2 = lshr i64 %z1, 30
    %z3 = xor i64 %z1, %z2
    %z4 = mul i64 %z3, {MIX_1}
    %z5 = lshr i64 %z4, 27
    %z6 = xor i64 %z4, %z5
    %z7 = mul i64 %z6, {MIX_2}
    %z8 = lshr i64 %z7, 31
    %output = xor i64 %z7, %z8
    %upper = lshr i64 %output, 32
    %rest = trunc i64 %output to i32
    store i32 %rest, ptr %spare.at
    br label %swap
swap:
    %random = phi i64 [%lower, %recall], [%upper, %derive]
    {_byte("left", "%sizes")}
    %scaled = mul i64 %random, %left
    %ahead = lshr i64 %scaled, 32
    %top = getelementptr [{lanes} x i8], ptr %pile, i64 %drawn, i64 %table
    %partner = getelementptr {line}, ptr %top, i64 %ahead
    %card = load i8, ptr %partner
    %top.card = load i8, ptr %top
    store i8 %top.card, ptr %partner
    %card.at = getelementptr i8, ptr %dealt, i64 %table
    store i8 %card, ptr %card.at
    %below = sub i64 %waiting, 1
    %others = and i64 %waiting, %below
    %done = icmp eq i64 %others, 0
    br i1 %done, label %counted, label %draw
counted:
    %before = load {line}, ptr %counts
    %after = add {line} %before, %flags
    store {line} %after, ptr %counts
    %many = load {line}, ptr %sizes
    %fewer = call {line} @llvm.usub.sat.v{lanes}i8({line} %many, {line} %flags)
    store {line} %fewer, ptr %sizes"""
    return f"""
define void @deal(ptr %pile, ptr %sizes, ptr %places, ptr %keys, ptr %cards, i64 %n, i64 %used) {{
    %counts = alloca {line}
    %spares = alloca [{lanes} x i32]
    store {line} zeroinitializer, ptr %counts
    {loop("place", "%n", one_place)}
    ret void
}}"""


def _byte(name: str, line: str) -> str:
    return f"""%{name}.at = getelementptr i8, ptr {line}, i64 %table
    %{name}.byte = load i8, ptr %{name}.at
    %{name} = zext i8 %{name}.byte to i64"""
