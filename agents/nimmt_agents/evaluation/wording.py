"""The words that tables and plots share."""

from collections.abc import Iterable, Sequence

from nimmt_env import Rules
from nimmt_env.plumbing import plural, printable


def describe(rules: Rules) -> str:
    limits = [plural(rules.rounds, "round")] if rules.rounds else []
    limits += [f"to {rules.target}"] if rules.target else []
    length = " or ".join(limits) or "one round"
    game = printable(rules.variant) + " with other bullheads" * bool(rules.bullheads)
    return f"{game}, {plural(rules.players, 'player')}, {length}"


def as_fields(rules: Rules) -> str:
    """The players, and every other field that is not the default."""
    return ", ".join(f"{key}={value}" for key, value in as_typed(rules).items())


def as_typed(rules: Rules) -> dict[str, str]:
    """Those fields, as the commands' options take them."""
    return {
        key: ",".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in rules.to_dict(brief=True).items()
    }


def marked(name: str, faults: int, retired: bool = False) -> str:
    """A name with its faults, for a picture."""
    notes = [plural(faults, "fault")] * bool(faults) + ["retired"] * retired
    return f"{name} ({', '.join(notes)})" if notes else name


def repetition(counts: Iterable[tuple[int | None, int]]) -> list[str]:
    """A sentence on the most repetitive of some sets of games, each as (distinct, all)."""
    return [
        f"Only {distinct:,} of {games:,} games differ: this variant has no deal, and these agents "
        "repeat their moves. The figures hold for those few games, and more would add nothing. "
        "For a wider test, seat an agent that mixes its moves, such as random."
        for distinct, games in sorted(each for each in counts if each[0])[:1]
    ]


def relation(rules: Rules) -> str:
    """In `buffalo` the other seats are team-mates."""
    return "With" if rules.cooperative else "Against"


def field_name(opponents: Sequence[str]) -> str:
    names = [printable(name) for name in opponents]
    return f"{len(names)} x {names[0]}" if len(set(names)) == 1 else ", ".join(names) or "nobody"
