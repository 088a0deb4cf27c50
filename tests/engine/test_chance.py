"""The short cuts for few tables give what the long way gives."""

import numpy as np
import pytest

from nimmt_env.engine.branchless import sort_cards
from nimmt_env.engine.chance import random_keys


@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_random_keys_are_the_generators_own_numbers(kind):
    ours, theirs = (np.random.Generator(kind(7)) for _ in range(2))
    for size in (0, 1, 5):
        assert ours.integers(9, dtype=np.uint32) == theirs.integers(9, dtype=np.uint32)
        assert random_keys(ours, size).tolist() == theirs.integers(0, 2**64, size, "u8").tolist()


@pytest.mark.parametrize("tables", [1, 300])
def test_cards_sort_with_zeros_last(tables):
    cards = np.random.default_rng(0).integers(0, 9, (10, tables), np.uint8)
    expected = [sorted(hand, key=lambda card: card or 99) for hand in cards.T.tolist()]
    sort_cards(cards)
    assert cards.T.tolist() == expected
