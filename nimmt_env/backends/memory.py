"""Refusing a batch that the machine cannot hold, before any of it is allocated."""

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.variants import game_of

_SMALL = 2**27  # bytes that are not worth asking about


def bytes_needed(rules: Rules, shown: int) -> int:
    """By one table, at the height of a step, while the caller still holds the last results."""
    game = game_of(rules)
    blank = game.empty(1)
    state = blank.data.nbytes + blank.counters.nbytes + 8
    results = rules.players * (game.actions + 9) + shown
    return 2 * (state + results) + shown // 4  # observations are gathered as bytes first


def check_memory(rules: Rules, tables: int, shown: int) -> None:
    if tables < 256 or tables * (each := bytes_needed(rules, shown)) < _SMALL:
        return
    import psutil

    free = psutil.virtual_memory().available + psutil.swap_memory().free
    if tables * each > free:
        raise ValueError(
            f"{tables:,} tables would need about {tables * each / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB is free. Use at most {free // each:,} tables at a time"
            + ", or a smaller observation" * bool(shown)
            + "."
        )
