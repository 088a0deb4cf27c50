"""What the page may send. Only the shapes are checked here: the engine knows what is legal."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_ROUNDS = 50
MAX_ENTRIES = 1000  # at a real table. A round takes 11

Text = Annotated[str, Field(max_length=40)]
Texts = Annotated[list[Text], Field(max_length=20)]
Name = Annotated[str, Field(max_length=4096)]  # of something on offer. It may hold a path


class _Form(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewGame(_Form):
    variant: Name
    opponents: Annotated[list[Name], Field(max_length=20)]  # by seat from 1
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] | None = None  # or the full game


class Action(_Form):
    step: int
    action: int


class Hint(_Form):
    step: int
    agent: Name = ""


class _Entry(_Form):
    draft: bool = False  # it is being typed, or was undone
    totals: Texts = []  # by seat: the scores after it, where they were typed and not worked out


class Deal(_Entry):
    kind: Literal["deal"]
    turn: int = 0  # at which the round was joined
    hand: Texts
    rows: Annotated[list[Texts], Field(max_length=20)]


class RowChoice(_Form):
    """It holds only as long as this card is the one that fits no row in its turn."""

    card: int
    row: Text
    draft: bool = False


class Turn(_Entry):
    kind: Literal["turn"]
    cards: Texts  # by seat
    choice: RowChoice | None = None


Entry = Annotated[Deal | Turn, Field(discriminator="kind")]


class Sheet(_Form):
    """A game at a real table. Numbers come as they were typed, so that a mistake can be named."""

    version: Literal[2]  # browsers store this form
    names: Texts
    scores: Texts  # before the first entry
    target: Text
    agent: Name = ""
    entries: Annotated[list[Entry], Field(max_length=MAX_ENTRIES)]


class Choice(BaseModel):
    """Of what to review, in a query string."""

    model_config = ConfigDict(extra="forbid")

    game: int = 1
    seat: int = 0
    agent: Name = ""
