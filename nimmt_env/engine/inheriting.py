"""What a subclass gets from the variants that it is made of, and why two may not combine."""

from dataclasses import fields
from difflib import get_close_matches
from functools import reduce
from inspect import isfunction
from itertools import combinations
from operator import add
from types import CodeType
from typing import Any

from nimmt_env.engine.rules import Rules
from nimmt_env.engine.state import Field, State, fields_of

_ADDED_UP = ("setup", "position_keys", "pieces", "known_cards", "ascending")
_NOT_INHERITED = ("plain_rows", "one_row_choice")


def inherit(variant: Any) -> None:
    """Give a new class the setup, fields and keys of all its ancestors, with its own."""
    variant._declared = {name: vars(variant)[name] for name in _ADDED_UP if name in vars(variant)}
    ancestors = variant.__mro__[::-1]
    for one, other in combinations(variant.__bases__, 2):
        _check(variant, one, other)
    if not _is_built_in(variant):
        _check_names(variant)

    def declared(name: str) -> list[Any]:
        own = (vars(each).get("_declared", vars(each)) for each in ancestors)
        return [each[name] for each in own if name in each]

    variant.setup = reduce(add, declared("setup"))
    variant.position_keys = tuple(dict.fromkeys(reduce(add, declared("position_keys"))))
    variant.pieces = tuple(dict.fromkeys(reduce(add, declared("pieces"))))
    variant.known_cards = max(declared("known_cards"))
    variant.ascending = all(declared("ascending"))
    for name in _NOT_INHERITED:
        setattr(variant, name, vars(variant).get(name, False))
    members = (member for each in ancestors for member in vars(each).values())
    variant.public_fields = tuple(each for each in members if isinstance(each, Field))
    variant.fields = _state_class(variant)


def _state_class(variant: Any) -> type[State]:
    kinds = [vars(each)["fields"] for each in variant.__mro__ if "fields" in vars(each)]
    kinds = list(dict.fromkeys(kinds))
    bases = [kind for kind in kinds if sum(issubclass(other, kind) for other in kinds) == 1]
    own = {name: each for name, each in vars(variant).items() if isinstance(each, Field)}
    for name in own:
        if any(hasattr(each, name) for each in (*bases, *variant.__bases__)):
            raise TypeError(f"The name of {variant.__name__}'s field {name!r} is taken. Rename it.")
    if not {*vars(variant).get("lasting", ())} <= own.keys():
        raise TypeError(f"{variant.__name__}.lasting must be a tuple of its own fields' names.")
    if len(bases) == 1 and not own:
        return bases[0]
    lasting = {*vars(variant).get("lasting", ()), *(n for base in bases for n in base.lasting)}
    return type(f"{variant.__name__}State", tuple(bases), {**own, "lasting": tuple(lasting)})


def _check_names(variant: Any) -> None:
    """Refuse what looks like a change of the rules, and would change nothing."""
    for name in vars(variant).keys() & {each.name for each in fields(Rules)}:
        raise TypeError(f"{variant.__name__}.{name} would change nothing. Give Rules({name}=...).")
    methods = {name: each for name, each in vars(variant).items() if isfunction(each)}
    known = {name for base in variant.__bases__ for name in dir(base) if name[0] != "_"}
    called = {name for each in methods.values() for name in _names_in(each.__code__)}
    for name in methods.keys() - known - called:
        if name[0] != "_" and (near := get_close_matches(name, known, 1, 0.8)):
            raise TypeError(
                f"Nothing calls {variant.__name__}.{name}(). Did you mean {near[0]}()? If not, "
                "begin its name with an underscore."
            )


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _check(variant: type, one: Any, other: Any) -> None:
    """`one` comes first, so its methods hide those of `other` unless they call `super()`."""
    if not (hasattr(one, "setup") and hasattr(other, "setup")):
        return
    reason = _conflict(variant, one, other)
    if reason and not issubclass(one, other):
        raise TypeError(f"{one.__name__} and {other.__name__} cannot be combined: {reason}.")


def _conflict(variant: type, one: Any, other: Any) -> str:
    ours, theirs = (
        [k for k in a.__mro__ if k not in b.__mro__] for a, b in ((one, other), (other, one))
    )
    for alone, beside in ((ours, theirs), (theirs, ours)):
        if any(vars(each).get("alone") for each in alone) and any(map(_is_built_in, beside)):
            return str(one.alone or other.alone)
    if shared := (fields_of(one.fields).keys() & fields_of(other.fields)) - fields_of(State).keys():
        return f"both use the field {min(shared)!r}, and a table has only one"
    if shared := one.setup.moves.keys() & other.setup.moves:
        return f"both have a move called {min(shared)!r}"
    own = [{name for each in side for name in vars(each)} for side in (ours, theirs)]
    if "destination" not in vars(variant) and any(
        "accepts" in own[side] and "destination" in own[1 - side] for side in (0, 1)
    ):
        return (
            "one limits what a row accepts, and the other has further ways into a row. Write "
            f"destination() in {variant.__name__}, to say how they go together"
        )
    for name, method in (item for each in ours for item in vars(each).items()):
        hides = isfunction(method) and "super" not in method.__code__.co_names
        if hides and name not in vars(variant) and name in own[1]:
            return (
                f"both decide {name}(), and {one.__name__}'s would hide the other. Have it call "
                f"super(), or write {name}() in {variant.__name__}, to say how they go together"
            )
    return ""


def _is_built_in(variant: type) -> bool:
    return variant.__module__.startswith("nimmt_env.engine.")
