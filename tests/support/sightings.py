"""What one seat sees of a game: the arguments of `rebuild_view`, taken from a record's lines."""

import json


def rounds_of(text, seat):
    """For each round: its hand, its opening cards and its moves."""
    rounds = []
    for line in map(json.loads, text.splitlines()):
        if "hands" in line:
            rounds.append((line["hands"][seat], [card for (card,) in line["rows"]], []))
        elif move := line.get("play") or line.get("row"):
            rounds[-1][2].append(move)
    return rounds


def entries_of(text):
    """The same from seat 0, as the page's sheet holds it."""
    entries = []
    for hand, rows, moves in rounds_of(text, 0):
        entries.append(
            {"kind": "deal", "hand": [*map(str, hand)], "rows": [[str(n)] for n in rows]}
        )
        for move in moves:
            if isinstance(move, str):
                entries[-1]["choice"] = {"card": min(map(int, entries[-1]["cards"])), "row": move}
            else:
                entries.append({"kind": "turn", "cards": [*map(str, move)]})
    return entries
