"""What the page may send. Only the shapes are checked here: the engine knows what is legal."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_ROUNDS = 50
MAX_ENTRIES = 1000  # at a real table. A round takes 21 at most

Text = Annotated[str, Field(max_length=40)]
Texts = Annotated[list[Text], Field(max_length=20)]


class _Form(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewGame(_Form):
    variant: Annotated[str, Field(max_length=4096)]  # a name on offer, which may hold a path
    opponents: Texts  # keys of the roster, by seat from 1
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] | None = None  # or the full game


class Action(_Form):
    step: int
    action: int


class Hint(_Form):
    step: int
    agent: Text = ""


class Deal(_Form):
    kind: Literal["deal"]
    hand: Texts
    rows: Texts


class Turn(_Form):
    kind: Literal["turn"]
    cards: Texts  # by seat


class Row(_Form):
    kind: Literal["row"]
    row: Text


Entry = Annotated[Deal | Turn | Row, Field(discriminator="kind")]


class RealTable(_Form):
    """Numbers come as they were typed, so that a mistake can be named."""

    version: Literal[1]  # browsers store this form
    names: Texts
    scores: Texts  # before the first entry
    agent: Text = ""
    entries: Annotated[list[Entry], Field(max_length=MAX_ENTRIES)]


class Choice(BaseModel):
    """Of what to review, in a query string."""

    model_config = ConfigDict(extra="forbid")

    game: int = 1
    seat: int = 0
    agent: Text = ""
