"""Observations: a View as one flat array of floats from 0 to 1."""

from nimmt_env.encodings.features import features
from nimmt_env.encodings.pieces import Encoder, Pieces
from nimmt_env.encodings.planes import planes
from nimmt_env.plumbing.checks import one_of

ENCODERS = {"features": Pieces(features), "planes": Pieces(planes)}


def make_encoder(observation: str | Encoder) -> Encoder:
    if isinstance(observation, str):
        return ENCODERS[one_of("observation", observation, ENCODERS)]
    if isinstance(observation, type) or not isinstance(observation, Encoder):
        raise TypeError(
            "observation must be 'features', 'planes', or an object with space(rules) and "
            f"encode(view), but got {observation!r}."
        )
    return observation
