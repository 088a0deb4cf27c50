"""A house rule's own moves, and other card values, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support.browsing import choose, press, settle, view
from support.house import house


@pytest.fixture
def agents(tmp_path):
    values = ",".join(str(card % 13) for card in range(1, 105))
    return [f"--variant={house(tmp_path, 'Tokens')}", f"--bullheads={values}"]


def test_its_moves_are_buttons_and_the_cards_show_their_values(page, tmp_path):
    choose(page, variant=house(tmp_path, "Tokens"), rounds=1)
    press(page, "Deal")
    for card in view(page).locator(".hand .card, .row .card").all():
        number = int(card.get_attribute("data-card"))
        assert card.get_attribute("aria-label").startswith(f"{number}, {number % 13} bullhead")
        assert card.locator(".bull").count() == (1 if number % 13 > 8 else number % 13)
    assert view(page).locator(".tray button").all_inner_texts() == [
        *("Bet 5", "Bet 200", "Bet all", "Dump")
    ]
    shields = view(page).locator(".hand").get_by_role("button", name=re.compile(r"^Shield \d+$"))
    expect(shields).to_have_count(10)
    shields.first.click()
    settle(page)
    expect(shields).to_have_count(0)
    expect(view(page).locator(".hand .card")).to_have_count(9)
