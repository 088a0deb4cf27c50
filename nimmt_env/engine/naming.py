"""From what a user gives as `variant` to the class that states its rules.

Only `named` runs code. A name that was read from a file goes through `recalled`, which runs none.
"""

import secrets
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from nimmt_env.plumbing import digests, listed, pack, unknown, unpack, user_code

Game = type[Any]  # a subclass of Classic

BUILT_IN: dict[str, Game] = {}  # filled by `variants`, whose classes need Rules first
_latest: dict[str, "HouseRule"] = {}  # by name: the rule that this process loaded last
_files: dict[Path, tuple[ModuleType, dict[str, str | None]]] = {}  # with their sources' digests
_packed: dict[Game, tuple[str, bytes]] = {}  # a token for each pickled class, and its code
_unpacked: dict[str, Game] = {}  # by token


class HouseRule(str):
    """The name of a house rule. It carries the class, or None if only the name was read."""

    __slots__ = ("cooperative", "game")
    game: Game | None
    cooperative: bool

    def __new__(cls, name: str, game: Game | None, cooperative: bool = False) -> Self:
        rule = super().__new__(cls, name)
        rule.game, rule.cooperative = game, game.setup.rival is not None if game else cooperative
        return rule

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """With the code itself, since the file may have changed, or lie on another machine."""
        if self.game is None:
            return HouseRule, (str(self), None, self.cooperative)
        if self.game not in _packed:
            _note(self.game, secrets.token_hex(16), _code_of(self, self.game))
        return unpickled, (str(self), *_packed[self.game])


def unpickled(name: str, token: str, code: bytes) -> HouseRule:
    """A process builds each class once, so that Rules which were equal stay so.

    Pickles name this function and HouseRule, so both keep their names and their module.
    """
    if token not in _unpacked:
        _note(unpack(code), token, code)
    _latest.setdefault(name, rule := HouseRule(name, _unpacked[token]))
    return rule


def _note(game: Game, token: str, code: bytes) -> None:
    _packed[game], _unpacked[token] = (token, code), game


def _code_of(name: str, game: Game) -> bytes:
    try:
        return pack(game, also=[module for module, _ in _files.values() if _is_loaded(module)])
    except Exception as error:  # whatever pickling raises
        raise TypeError(
            f"The house rule {name} cannot be sent to another process ({error}). Let its methods "
            "use only self, the state, functions and constants."
        ) from error


def _is_loaded(module: ModuleType) -> bool:
    return module.__name__ in sys.modules


def named(variant: object) -> str:
    """The name of one of the built-in games, or else a HouseRule, which is loaded if need be."""
    if isinstance(variant, HouseRule):
        return variant
    if isinstance(variant, str) and variant in BUILT_IN:
        return str(variant)
    game = _load(variant) if isinstance(variant, str) else variant
    if not (isinstance(game, type) and issubclass(game, BUILT_IN["classic"])):
        if not isinstance(variant, str | type):
            raise ValueError(_unknown(variant))
        shown = variant if isinstance(variant, str) else variant.__name__
        raise TypeError(
            f"The variant {shown} is not a subclass of Classic. Derive it from Classic, or from "
            "another class in nimmt_env.variants."
        )
    for name in (name for name, each in BUILT_IN.items() if each is game):
        return name
    return prefer(HouseRule(variant if isinstance(variant, str) else _name_of(game), game))


def prefer(variant: str) -> str:
    """From now on, its name stands for this rule wherever it is read."""
    if isinstance(variant, HouseRule) and variant.game:
        _latest[str(variant)] = variant
    return variant


def recalled(name: object, cooperative: bool = False, given: object = None) -> str:
    """What a stored name stands for, without running any code that it names.

    A house rule that is `given` stands for those whose class has its name, wherever they lay.
    """
    if not isinstance(name, str):
        raise ValueError(_unknown(name))
    if isinstance(name, HouseRule) or name in BUILT_IN:
        return name
    rules = [each for each in named_all(given) if isinstance(each, HouseRule)]
    alike = [each for each in rules if title(each).lower() == title(name).lower()]
    alike = [each for each in alike if each == name] or alike
    return alike[0] if alike else _latest.get(name, HouseRule(name, None, cooperative))


def named_all(variants: Any) -> list[str]:
    """Of none, one or a list."""
    return [] if variants is None else [named(each) for each in listed(variants)]


def title(variant: str) -> str:
    """Without the file or the module."""
    return variant.rpartition(":")[2].rpartition(">.")[2]


def class_of(variant: str) -> Game | None:
    """Of what `named` or `recalled` gave."""
    return variant.game if isinstance(variant, HouseRule) else BUILT_IN[variant]


def loaded_class(variant: str) -> Game:
    if game := class_of(variant):
        return game
    if ":" not in variant and variant not in user_code.registered("variants"):
        raise ValueError(_unknown(variant))
    raise ValueError(
        f"This needs the house rule {variant}, whose code runs only if you name it. If you trust "
        f"it, give variant={variant!r} or --variant {variant}, with its file's present path."
    )


def _unknown(variant: object) -> str:
    known = [*BUILT_IN, *user_code.registered("variants")]
    return f"{unknown('variant', variant, known)} Or name a house rule, as house.py:Class."


def _load(name: str) -> object:
    source, _, attribute = name.rpartition(":")
    if point := user_code.registered("variants").get(name):
        source, attribute = point.module, point.attr
    if not (source and attribute and attribute.isidentifier()):
        if name in _latest:  # a class inside a function or another class
            return _latest[name].game
        raise ValueError(_unknown(name))
    return user_code.attribute_of(_module(source), source, attribute)


def _module(source: str) -> ModuleType:
    """A file is run again only if it has changed, or a module that it imported from beside it."""
    if not user_code.is_file(source):
        return user_code.load_module(source, False, ValueError)[0]
    path = Path(source).expanduser().resolve()
    if path not in _files or digests(_files[path][1]) != _files[path][1]:
        module, isolation = user_code.run_file(path, False, ValueError)
        isolation.publish()
        _files[path] = module, digests(isolation.files)
    return _files[path][0]


def _name_of(game: Game) -> str:
    source = game.__module__
    if source.startswith(user_code.FILE_MODULE) and source in sys.modules:
        source = Path(str(sys.modules[source].__file__)).name
    return f"{source}:{game.__qualname__}"
