import re
from itertools import pairwise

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


# X is a legal move, and Y another.
STATED = [
    "I choose X",
    "Final answer: X",
    '{"move": "X"}',
    "X",
    " X.\n",
    "**X**",
    "'X'",
    "I choose __X__.",
    "I choose <b>X</b>!",
    "i choose: `X`",
    "I choose X because it is a safe move, and I'd like that.",
    "I choose X.\nIt is safe.",
    "Y is risky, so I choose X.",
    "If I choose Y, I lose. Therefore, I choose X.",
    "I choose X. Y is risky.\n\n**Final answer:** X",
    "Y is risky.\n### Final Answer\nX",
    r"The final answer is $\boxed{\text{X}}$.",
    "Final answer: I choose X",
    "<answer>X</answer>",
    'Y is risky.\n```json\n{\n  "why": "Hm. I choose Y. {No}.",\n  "move": "X"\n}\n```',
    "I choose Y.</think>\nX",
    "X<|im_end|>",
    "X</s>",
    "Y is risky.\n> I choose X.\n",
    "Y is risky. <answer>X</answer>",
    "<answer>Y is risky, so I choose X.</answer>",
    "Y is risky.\n\n$$\\boxed{X}$$",
    "Final answer:\n\\[\n\\boxed{X}\n\\]",
    "1. Y is risky.\n2. I choose X.",
]
NOT_STATED = [
    "",
    "Y is risky.\nX",
    "X fits best.",
    "I play X.",
    "Do not play X",
    "Anything but X",
    "If I choose X, I lose.",
    "If it is full, I choose X.",
    "Should I choose X?",
    "I choose X?",
    "I choose not X",
    "I choose X or Y",
    "I choose X, or maybe Y",
    "I choose X, flipped",
    "I choose X if it fits.",
    "I choose X. I choose Y.",
    "I choose Y. Final answer: X",
    "I choose X. Wait, no, Y is better.",
    "I choose X.\nY",
    "I choose 999. I choose X.",
    "X is too costly. I choose 999.",
    "~~I choose X.~~",
    "<del>I choose X.</del>",
    'I choose X.\n{"move": "Y"}',
    '{"move": "X", "move": "Y"}',
    '{"move": ["X"]}',
    '{"move": null}',
    '{"avoid": "X"}',
    '{"avoid": {"move": "X"}}',
    '{"move": "X"} would be bad.',
    '{"why": "Hm. I choose X. But',
    "X, Y",
    "I choose X. Actually, 999 is better.",
    "I choose X. No, I will play the highest card instead.",
    "I choose X. Flipped.",
    '{"move": "X", "flip": true}',
    "Avoid \\boxed{X}",
    "<s>I choose X</s>",
    "Suppose:\n- I choose X.\n- It fits.\nThat is",
    "> I choose X.\n\nThat was an example.",
]
BLOCKS = [
    *((f"<{tag}>", f"</{tag}>") for tag in ("think", "Thinking", "scratch_pad", "seed:think")),
    ('<reasoning effort="very high">', "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("```thinking", "```"),
    ("Thinking...", "...done thinking.\n"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


def filled(reply, move, other):
    return re.sub(r"(?<![a-z])[XY](?![a-z])", lambda x: move if x[0] == "X" else other, reply)


@pytest.mark.parametrize("variant", Rules.variants())
def test_every_move_is_read_where_it_is_stated_and_nowhere_else(variant, rng):
    asked = {}

    class Collector:
        def act(self, view, rng):
            seats = (Seat(view, entry) for entry in range(len(view)))
            asked.update({own.question: own for own in seats if len(own.moves) > 1})
            return view.random_actions(rng)

    Driver(Tables.deal(6, 0, variant=variant, players=3), Collector(), rng).run()
    assert len(asked) >= 2
    for own in asked.values():
        for move, other in pairwise([*own.moves, own.moves[0]]):
            for reply in STATED:
                assert read_move(filled(reply, move, other), own) == own.parse(move), reply
            for reply in NOT_STATED:
                assert read_move(filled(reply, move, other), own) is None, reply


@pytest.mark.parametrize(("opens", "closes"), BLOCKS)
def test_reasoning_is_not_read(opens, closes):
    reasoning = f'{opens}\nI choose 5.\n{{"move": 5}}\n'
    assert read_move(f"{reasoning}{closes}55", seat()) == seat().parse(55)
    assert read_move(f"{reasoning}{closes}", seat()) is None
    assert read_move(reasoning, seat()) is None


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("55(7)", "55"),
        ('{"move": 55}', "55"),
        ("I choose to play the card 55.", "55"),
        ("I choose flip 5.", "f5"),
        ("I choose 5 flipped.", None),
        ("I choose 54, just under 55", None),
        ("555", None),
        ("5.5", None),
        ("I choose 5.5", None),
        ("5*5", None),
        ("-5", None),
        ("Final answer:\n5. Play the highest card", None),
        ("5 (55)", None),
    ],
)
def test_the_spellings_of_a_card(reply, move):
    own = Seat(Tables.from_position(POSITION, players=2, variant="flip").view(0))
    assert read_move(reply, own) == (move and own.parse(move))


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("b", "B"),
        ("I choose row a", "A"),
        ("I choose a cheap row", None),
        ("I choose a\ncheap row", None),
        ("I choose a 1-bullhead row: C.", None),
        ("I'll take a 1-point hit from row C.", None),
        ("I\u2019d go for the cheapest.", None),
        ("I choose 2", None),  # its card, the second row, or the third
        ("I choose row 2", None),
        ('{"move": 2}', None),
    ],
)
def test_the_spellings_of_a_row(reply, move):
    assert read_move(reply, seat(True)) == (move and seat(True).parse(move))


def test_one_retry_and_then_a_fault(rng):
    prompts, replies, own = [], iter(["5 is bad. I choose 54", "55", "no", "never"]), seat()
    agent = TextAgent(lambda prompt: prompts.append(prompt) or next(replies), "model")
    assert agent.act(own._view, rng).tolist() == [2]
    assert own.rules.describe() in prompts[0] and own.describe() in prompts[0]
    assert all(form in prompts[0] for form in ("alone", "I choose", "Final answer:", "JSON"))
    assert read_move(prompts[0], own) is None
    assert prompts[1].startswith(prompts[0]) and "I choose 54'" in prompts[1]
    with pytest.raises(AgentError, match=r"'model' twice named no one legal move.*'never'"):
        agent.act(own._view, rng)


def test_a_forced_move_is_not_asked():
    prompts = []
    agent = TextAgent(lambda prompt: prompts.append(prompt) or first_move(prompt))
    agent.stateless = True  # or copies of it would play, and keep the prompts
    options = {"deals": 2, "players": 2, "row_choice": "cheapest"}
    assert evaluate(agent, **options).margin == evaluate("lowest", **options).margin
    assert len(prompts) == 4 * 9
