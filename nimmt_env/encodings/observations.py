"""Observations: a View as one flat array of floats from 0 to 1."""

from typing import Literal, overload

from nimmt_env.encodings.entities.encoder import Entities
from nimmt_env.encodings.features import Features
from nimmt_env.encodings.pieces import Encoder, PieceEncoder
from nimmt_env.encodings.planes import planes
from nimmt_env.plumbing import one_of

ENCODERS = {
    "features": Features(),
    "planes": PieceEncoder(planes),
    "entities": Entities(),
}


@overload
def encoder(observation: Literal["entities"]) -> Entities: ...
@overload
def encoder(observation: str) -> PieceEncoder: ...
@overload
def encoder(observation: Encoder) -> Encoder: ...
def encoder(observation: str | Encoder) -> Encoder:
    """The encoder that an env's `observation=` names. One of your own is returned as it is."""
    if isinstance(observation, str):
        return ENCODERS[one_of("observation", observation, ENCODERS)]
    if isinstance(observation, type) or not isinstance(observation, Encoder):
        raise TypeError(
            "observation must be 'features', 'planes', 'entities', or an object with space(rules) "
            f"and encode(view), but got {observation!r}."
        )
    return observation
