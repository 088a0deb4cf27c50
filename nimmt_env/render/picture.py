"""A scene as a picture: the rows on the left, the players on the right. Only Rules set its size."""

from unicodedata import normalize

from PIL import Image, ImageDraw

from nimmt_env.engine.rules import ROW_NAMES, Rules
from nimmt_env.render import sprites
from nimmt_env.render.scene import Player, Row, Scene

_FELT, _DARK, _PANEL, _SLOT = "#1d5c47", "#123a2e", "#184d3c", "#2f7860"
_WHITE, _PALE, _GOLD, _RED = "#f7f3e8", "#a5cdbb", "#ffd24d", "#ff9c8f"
_LARGE, _MEDIUM, _SMALL = (56, 76), (46, 62), (32, 44)  # cards in rows, revealed, and in hand
_BAR, _MARGIN, _LINE = 48, 16, 84  # the title bar's height, the border, and a row's height
_SLOT_STEP, _HAND_STEP, _HAND_LINE = 62, 36, 48  # even, as video encoders want the size
_NAME_WIDTH, _HAND_LEFT, _PER_LINE = 128, 204, 13


class _Canvas:
    def __init__(self, rules: Rules, width: int, height: int) -> None:
        self._rules = rules
        self.image = Image.new("RGB", (width, height), _FELT)
        self.draw = ImageDraw.Draw(self.image)

    def card(self, number: int, size: sprites.Size) -> Image.Image:
        return sprites.card(number, int(self._rules.card_bullheads[number]), size)

    def put(self, sprite: Image.Image, x: int, y: int) -> None:
        self.image.paste(sprite, (x, y), sprite)

    def write(
        self, words: str, x: int, y: int, size: int, colour: str, room: int = 0, anchor: str = "lm"
    ) -> None:
        """Words wider than `room` are set smaller, and then cut. Names may differ at either end."""
        words = normalize("NFKC", words)
        while room and sprites.font(size).getlength(words) > room:
            cut = len(words) // 2
            if size > 10:
                size -= 1
            else:
                words = f"{words[: cut - 1]}…{words[cut + 1 :]}"
        self.draw.text((x, y), words, colour, sprites.font(size), anchor)

    def tag(self, words: str, x: int, y: int, colour: str) -> None:
        self.put(sprites.plate((76, 22), 11, colour), x, y - 11)
        self.write(words, x + 38, y, 13, _DARK, 68, "mm")

    def tally(self, bullheads: int, x: int, y: int, colour: str) -> None:
        self.put(sprites.bullhead(18, colour), x, y - 10)
        self.write(str(bullheads), x + 25, y, 19, colour)


def picture(scene: Scene, caption: str | None = None) -> Image.Image:
    """With a caption, even an empty one, the picture has one more bar at its foot."""
    rules = scene.rules
    left = _MARGIN + 26 + rules.row_width * _SLOT_STEP + 92
    panel_width = _HAND_LEFT + min(max(rules.hand_size, 7), _PER_LINE) * _HAND_STEP + 6
    panel_step = _LINE + (rules.hand_size - 1) // _PER_LINE * _HAND_LINE
    body = max(rules.rows * _LINE + 36 * bool(scene.footnote), rules.seats * panel_step)
    width, top = left + panel_width + _MARGIN, _BAR + _MARGIN
    foot = top + body + _MARGIN - 8
    canvas = _Canvas(rules, width, foot + _BAR * (caption is not None))

    canvas.draw.rectangle((0, 0, width, _BAR), _DARK)
    canvas.write("6 nimmt!", _MARGIN, _BAR // 2, 22, _GOLD)
    canvas.write(scene.game, _MARGIN + 112, _BAR // 2 + 2, 15, _PALE)
    canvas.write(scene.moment, width - _MARGIN, _BAR // 2, 17, _WHITE, anchor="rm")
    for index, number in enumerate(scene.pool):
        x, y = _MARGIN + index % 11 * (_HAND_STEP + 2), top + index // 11 * (_HAND_LINE + 6)
        canvas.put(canvas.card(number, _SMALL), x, y)
    for index, row in enumerate([] if scene.pool else scene.rows):
        _row(canvas, row, ROW_NAMES[index], top + index * _LINE, left - 88)
    if scene.footnote:
        y = top + rules.rows * _LINE + 16
        for index, special in enumerate(scene.specials):
            canvas.tag(special, _MARGIN + 26 + index * 84, y, _WHITE)
        canvas.write(scene.footnote, _MARGIN + 26 + len(scene.specials) * 84, y, 13, _PALE)
    for index, player in enumerate(scene.players):
        _player(canvas, player, left, top + index * panel_step, (panel_width, panel_step - 8))
    if caption is not None:
        canvas.draw.rectangle((0, foot, width, foot + _BAR), _DARK)
        canvas.write(caption, width // 2, foot + _BAR // 2, 17, _WHITE, width - 2 * _MARGIN, "mm")
    return canvas.image


def _row(canvas: _Canvas, row: Row, name: str, y: int, right: int) -> None:
    canvas.write(name, _MARGIN + 8, y + 38, 20, _PALE, anchor="mm")
    slots = [canvas.card(number, _LARGE) for number in row.cards]
    slots += [sprites.cow(_LARGE)] * row.cow + [sprites.plate(_LARGE, 7, None, _SLOT)] * row.free
    for index, sprite in enumerate(slots):
        canvas.put(sprite, _MARGIN + 26 + index * _SLOT_STEP, y)
    y += 38 - 13 * len(row.marks)
    canvas.tally(row.bullheads, right + 6, y, _PALE if row.free else _RED)
    for index, mark in enumerate(row.marks, 1):
        canvas.tag(mark, right, y + 26 * index, _RED if mark == "Stop" else _GOLD)


def _player(canvas: _Canvas, player: Player, x: int, y: int, size: sprites.Size) -> None:
    canvas.put(sprites.plate(size, 10, _PANEL, _GOLD if player.active else None), x, y)
    canvas.write(player.name, x + 12, y + 22, 16, _WHITE, _NAME_WIDTH - 6)
    canvas.tally(player.score, x + 12, y + 53, _GOLD)
    spot = x + 12 + _NAME_WIDTH, y + 7
    if player.waiting:
        canvas.put(sprites.plate((54, 70), 9, None, _GOLD), spot[0] - 4, spot[1] - 4)
    empty = sprites.plate(_MEDIUM, 6, None, _SLOT)
    canvas.put(canvas.card(player.card, _MEDIUM) if player.card else empty, *spot)
    for index, number in enumerate(player.hand):
        across, down = index % _PER_LINE * _HAND_STEP, index // _PER_LINE * _HAND_LINE
        canvas.put(canvas.card(number, _SMALL), x + _HAND_LEFT + across, y + 7 + down)
    notes = "; ".join(player.notes)
    colour = _RED if "took" in notes else _PALE
    canvas.write(notes, x + _HAND_LEFT, y + size[1] - 13, 13, colour, size[0] - _HAND_LEFT - 8)
