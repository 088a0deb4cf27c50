"""What an event says of where a card went, and of why a row was taken."""

import pytest

from nimmt_env import Tables

FULL = [46, 52, 57, 59, 74]


def placing(variant, rows, card, **more):
    """The event of `card`, which seat 0 plays against a 104."""
    position, events = {"rows": rows, "hands": [[card], [104]], **more}, []
    tables = Tables.from_position(position, players=2, variant=variant, row_choice="cheapest")
    tables.step([[0, 0]], watch=events.append)
    return next(event for event in events if event.card == card)


@pytest.mark.parametrize(
    ("card", "end", "words", "reason"),
    [
        (45, "front", "at the front of row A and took", "The row is full, so the 45 takes it."),
        (75, "back", "at the back of row A and took", "The row is full, so the 75 takes it."),
        (89, "front", "at the front of row D", ""),
    ],
)
def test_the_end_of_a_two_ended_row_is_named(card, end, words, reason):
    event = placing("two_ended", [FULL, [1], [2], [90]], card)
    assert (event.end, event.reason) == (end, reason) and words in event.text().plain


def test_a_card_that_fits_no_row_has_no_end():
    event = placing("two_ended", [FULL, [1, 80], [2, 81], [3, 82]], 50)
    assert (event.end, event.reason) == (None, "The 50 fits no row, so it must take one.")
    assert placing("classic", [FULL, [1], [2], [90]], 75).end is None


def test_the_cow_is_the_reason_for_the_row_that_it_lands_on():
    event = placing("jumping_cow", [FULL, [80], [90], [100]], 81, marker=1)
    assert (event.took, event.reason) == ((0,), "The cow landed on the full row A.")
