import re

import pytest

from nimmt_agents import TextAgent, evaluate
from nimmt_agents.external.replies import read_move
from nimmt_env import AgentError, Driver, Rules, Seat, Tables

POSITION = {"rows": [[20], [40], [60], [80]], "hands": [[2, 5, 55], [90, 91, 92]]}


def seat(row_choice=False):
    tables = Tables.from_position(POSITION, players=2, hand_size=3)
    if row_choice:
        tables.step([[0, 0]])
    return Seat(tables.view(0))


def first_move(prompt):
    return "I choose " + re.search(r"Moves: ([^,\n]+)", prompt)[1]


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        (" 55.\n", "55"),
        ("**55**", "55"),
        ("55(7)", "55"),
        ('{"move": 55}', "55"),
        ("<think>2 or 5?</think>55", "55"),
        ("Card 55 fits after 40, and costs 2 bullheads at worst.", "55"),
        ("Both 2 and 5 are too low. I choose to play the card 55.", "55"),
        ("I play 2. No, wait. Final answer: 55", "55"),
        (r"5 is risky, so \boxed{55}", "55"),
        ("Row 2 looks safe for 55", "55"),
        ("I choose 5. If I play 55, I would take row C.", "5"),
        ("I choose 5, and I'll play 55 later.", "5"),
        ("I choose 5.\nSecond choice: 55", "5"),
        ("I play 55, hmm</think>\n5", "5"),
        ("5. Next turn I will play 55.", None),
        ("I choose 55. Wait, no, 5 is better.", None),
        ("I choose 5. I choose 55.", None),
        ("I choose 5, or maybe 55", None),
        ("Anything but 55", None),
        ("Too many requests: retry in 5 seconds", None),
        ("The highest, as it is turn 2", None),
        ("I choose 5 or 55", None),
        ("2, 5, 55", None),
        ("Do not play 55", None),
        ("I choose 54, just under 55", None),
        ("555", None),
        ("5.5", None),
        ("<think>perhaps 55", None),
        ("", None),
    ],
)
def test_a_card_is_read_but_never_guessed(reply, move):
    assert read_move(reply, seat()) == (move and seat().parse(move))


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("b", "B"),
        ("I take a row: C", "C"),
        ("I choose row a", "A"),
        ("I choose A because it is cheap", "A"),
        ("A good choice would be row D.", "D"),
        ("I choose a cheap row", None),
        ("Row B has only 1 bullhead, for my 2.", "B"),
        ("Take a cheap one", None),
        ("A or B", None),
        ("B or A is fine", None),
    ],
)
def test_so_is_a_row(reply, move):
    assert read_move(reply, seat(True)) == (move and seat(True).parse(move))


def test_one_retry_and_then_a_fault(rng):
    prompts, replies, own = [], iter(["pass", "55", "no", "never"]), seat()
    agent = TextAgent(lambda prompt: prompts.append(prompt) or next(replies), "model")
    assert agent.act(own._view, rng).tolist() == [2]
    assert own.rules.describe() in prompts[0] and own.describe() in prompts[0]
    assert prompts[1].startswith(prompts[0]) and "'pass'" in prompts[1]
    with pytest.raises(AgentError, match=r"'model' twice named no one legal move.*'never'"):
        agent.act(own._view, rng)


def test_a_forced_move_is_not_asked():
    prompts = []
    agent = TextAgent(lambda prompt: prompts.append(prompt) or first_move(prompt))
    options = {"deals": 2, "players": 2, "row_choice": "cheapest"}
    assert evaluate(agent, **options).margin == evaluate("lowest", **options).margin
    assert len(prompts) == 4 * 9


@pytest.mark.parametrize("variant", Rules.variants())
def test_every_move_of_every_variant_can_be_said(variant, rng):
    class Checker:
        def act(self, view, rng):
            for own in (Seat(view, entry) for entry in range(len(view))):
                assert all(read_move(f"I choose {m}.", own) == own.parse(m) for m in own.moves)
            return view.random_actions(rng)

    assert Driver(Tables.deal(1, 0, variant=variant, players=2), Checker(), rng).run().done.all()
