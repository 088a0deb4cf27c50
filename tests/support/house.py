"""House rules for tests, as the text of a user's file."""

from nimmt_env import Tables, record_games
from nimmt_env.engine import naming

SOURCE = """
from nimmt_env import Phase
from nimmt_env.variants import Buffalo, Classic, Field, Setup, assign, only

REACH = 30


class Reach(Classic):
    def accepts(self, state, value):
        return (state.ends < value) & (value - state.ends <= REACH)


class Team(Buffalo):
    pass


class Tokens(Classic):
    # Once a round: shield or swap a card, play the lowest with a bet, or simply play it.
    setup = Setup(moves={"shield": None, "swap": None, "bet": [5, 200, "all"], "dump": [None]})
    spent = Field("players")

    def options(self, state, seats):
        options = super().options(state, seats) | state.zeros(seats, 1, flag=True)
        free = (state.spent[:seats, None] == 0) & (state.phase == Phase.PLAY)
        for kind in ("shield", "swap"):
            options[:, self.moves[kind]] = free & (state.hands[:seats] > 0)
        options[:, self.moves["bet"].start :] = free
        return options

    def reveal(self, state, slots, playing):
        own = playing & (slots > self.wait)
        assign(state.spent, own, slots)
        place = (slots - (self.wait + 1)) % self.rules.hand_size
        place = only(slots < self.moves["bet"].start, place)
        super().reveal(state, only(own, place) | only(~own, slots), playing)
"""


def house(folder, name="Reach", reach=30):
    """Write the file, and return the spec of one of its rules."""
    folder.mkdir(parents=True, exist_ok=True)
    text = SOURCE.replace("REACH = 30", f"REACH = {reach}")
    (folder / "house.py").write_text(text)
    return f"{folder / 'house.py'}:{name}"


def forget(spec):
    """Be a process in which nobody has named this rule. `has_run` then tells if one is."""
    naming._latest.pop(spec, None)
    naming._files.clear()


def has_run():
    return bool(naming._files)


def recorded(path, rules, rng, games=3):
    """Random games, in this file. Returns their tables."""
    tables = Tables.deal(games, 0, rules=rules, backend="numpy")
    record_games(tables, path)
    while not tables.done.all():
        tables.step(tables.random_actions(rng))
    return tables
