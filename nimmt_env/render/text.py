"""A scene as lines for a terminal. A card reads `55(7)`: its number and its bullheads."""

from collections.abc import Sequence

from rich.text import Text

from nimmt_env.engine.rules import ROW_NAMES, Rules
from nimmt_env.plumbing import plural
from nimmt_env.render.scene import Scene, colours

_PER_LINE = 10


def card(rules: Rules, number: int, width: int = 0) -> Text:
    heads = int(rules.card_bullheads[number])
    paper, ink = colours(heads)
    style = f"{ink} on {paper}"
    return Text.assemble((f"{number:>{width}}", f"bold {style}"), (f"({heads})", style))


def text(scene: Scene) -> Text:
    """The whole table. The style is kept apart from the characters, which are in `.plain`."""
    lines = [Text.assemble(("6 nimmt! ", "bold"), f"{scene.game}: {scene.moment}")]
    lines += _spread(scene.rules, "Pool", scene.pool, 5) if scene.pool else _rows(scene)
    if scene.footnote:
        lines.append(Text(f"Specials: {', '.join(scene.specials) or 'none'} ({scene.footnote})"))
    width = max(Text(player.name).cell_len for player in scene.players) + 1
    heading = "revealed" if any(player.waiting for player in scene.players) else "last turn"
    heading *= any(player.card for player in scene.players)
    lines.append(Text(f"{'':{width}} score  {heading}", "dim"))
    for player in scene.players:
        name = _padded(player.name, width, "bold" if player.active else "")
        played = card(scene.rules, player.card, 3) if player.card else " " * 6
        lines.append(
            Text.assemble(name, f"{player.score:>6}  ", played, "  ", "; ".join(player.notes))
        )
    holders = [player for player in scene.players if any(player.hand)]
    lines += [Text(f"{'':{width}} hand", "dim")] * bool(holders)
    for player in holders:
        lines += _spread(scene.rules, player.name, player.hand, width)
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines) + "\n"


def _rows(scene: Scene) -> list[Text]:
    lines = []
    for name, row in zip(ROW_NAMES, scene.rows, strict=False):
        slots = [card(scene.rules, number, 3) for number in row.cards]
        slots += [Text(" COW  ", "bold black on #f5b8c4")] * row.cow
        slots += [Text("   .  ", "dim")] * row.free
        slots += [Text(" " * 6)] * (scene.rules.row_width - len(slots))
        total = f"  {plural(row.bullheads, 'bullhead'):<13}"
        marks = ", ".join(row.marks), "bold yellow"
        lines.append(Text.assemble(f"Row {name}  ", Text(" ").join(slots), total, marks))
    return lines


def _padded(label: str, width: int, style: str = "") -> Text:
    return Text.assemble((label, style), " " * (width - Text(label).cell_len))


def _spread(rules: Rules, label: str, cards: Sequence[int], width: int) -> list[Text]:
    faces = [card(rules, number) if number else Text("?", "dim") for number in cards]
    return [
        _padded("" if start else label, width + 1)
        + Text(" ").join(faces[start : start + _PER_LINE])
        for start in range(0, len(faces), _PER_LINE)
    ]
