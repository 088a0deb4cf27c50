"""Reading the move that a reply states, in one of the forms that the prompt asks for."""

import json
import re

from nimmt_env import Phase, Seat

# It shows no placeholder for the move, which a small model would copy.
FORMS = (
    "State one of the listed moves alone, as your whole reply. Or reason first, and state it on "
    'your last line: after "Final answer:", or as "move" in a JSON object, or after "I choose".'
)

# Other ways to write <think> and </think>.
_OPENS = re.compile(
    r"[\[◁](?:think|thinking|thought|reasoning)[\]▷]"
    r"|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|?>(?:analysis|thought)"
    r"|\AThinking\.\.\.\n",
    re.I,
)
_CLOSES = re.compile(
    r"[\[◁]/(?:think|thinking|thought|reasoning)[\]▷]"
    r"|<\|(?:end_of_thought|end_thinking)\|>|<\|channel\|>final|<channel\|>"
    r"|\.\.\.done thinking\.",
    re.I,
)
# Other ways to write "Final answer:".
_ANSWER = re.compile(
    r"<(?:final_)?answer>(?=\s*\w+ ?\w*\s*</)|^[ $]*(?:\\\[)?(?=\s*\\boxed\{)", re.I | re.M
)
_ATTRIBUTES = r"(?: [\w-]+=[^<>\n]*)? ?"
_MARKUP = re.compile(
    r"</?(?:b|i|u|em|strong|mark|code|pre|span|p|div|br|h\d|(?:final_)?answer|move|output|response)"
    rf"{_ATTRIBUTES}/?>|<\|\w+\|>|</s>\s*\Z"
    r"|\\(?:boxed|text\w*|math\w*)\{|\\[][()]|[*$]"
    r"|^ *#+ |^ *[>-]+ (?=.*\s*\Z)",  # a quotation or an item before the end may be a supposition
    re.I | re.M,
)
# Any tag that is not markup holds reasoning. A chat template may have opened it in the prompt.
_BLOCK = re.compile(
    rf"<([a-z][\w:-]*){_ATTRIBUTES}>.*?(?:</\1>|\Z)|```(?:think|thought|reason).*?(?:```|\Z)",
    re.I | re.S,
)
_BLOCK_END = re.compile(r"</[a-z][\w:-]*>", re.I)
_FENCE = re.compile(r"```(?:[a-z]+\n)?")
_OBJECT = re.compile(r"^[ `]*(?=\{)", re.M)
_WRAPPING = re.compile(r"[_`\"\u201c\u201d}]|\B['\u2018\u2019]|['\u2019]\B")
_STATEMENT = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=, )(?=so ))(?:(?:so|therefore|thus),? )?"
    r"(?:(?:(?:my |the )?final answer(?: is)?|I choose) ?:?\s*)+"
    r"(?P<move>.*?)(?=,? (?:because|since) | ?[.!](?!\S)|$)",
    re.I | re.M,
)
_LISTED = re.compile(r"(?<=\n)\d+\.(?= )")
_AMENDS = re.compile(r"\b(?:actually|wait|instead|rather|flip|no[,.!])", re.I)
_CARD = re.compile(r"(?:to play )?(?:the )?(?:card )?(.+?)(?: ?\((\d+)\))?", re.I)  # as in "55(7)"


def read_move(reply: str, seat: Seat) -> int | None:
    """The one legal move that a reply states, or None."""
    text = _plain(_json_as_statements(_without_reasoning(reply)))
    statements = list(_STATEMENT.finditer(text))
    if not statements:
        return _action(text.rstrip(" .!"), seat)
    moves = [statement["move"] for statement in statements]
    stated = {None if move == "a" else _action(move, seat) for move in moves}  # an article
    # What follows the last statement may be a change of mind.
    later = text[statements[-1].end() :]
    words = set(re.findall(r"\w[\w'\u2019]*", later)) - {"a"}
    stated |= {_action(word, seat) for word in words} - {None}
    own = [kind for kind in seat.rules.actions if seat.rules.is_house_rule][3:]
    amended = _AMENDS.search(later) or any(kind.lower() in later.lower() for kind in own)
    return stated.pop() if len(stated) == 1 and not amended else None


def _without_reasoning(reply: str) -> str:
    text = _CLOSES.sub("</think>", _OPENS.sub("<think>", reply))
    text = _ANSWER.sub("\nFinal answer: ", text)
    text = _BLOCK.sub("\n", _MARKUP.sub(" ", text))
    return _BLOCK_END.split(text)[-1]


def _json_as_statements(text: str) -> str:
    """Each object that begins a line becomes a final answer, of "?" if it has no move."""
    done, rest = "", _FENCE.sub("\n", text)
    while found := _OBJECT.search(rest):
        try:
            pairs, end = json.JSONDecoder(object_pairs_hook=list).raw_decode(rest, found.end())
        except (ValueError, RecursionError):
            return ""
        moves = [json.dumps(value) for key, value in pairs if key.lower() == "move"]
        moves += [key for key, value in pairs if value and _AMENDS.match(key)]
        done += f"{rest[: found.start()]}Final answer: {' or '.join(moves) or '?'}"
        rest = rest[end:]
    return done + rest


def _plain(text: str) -> str:
    lines = (" ".join(line.split()) for line in _WRAPPING.sub(" ", text).splitlines())
    return _LISTED.sub("Item.", "\n".join(filter(None, lines)))


def _action(words: str, seat: Seat) -> int | None:
    if seat.phase in (Phase.PLAY, Phase.DRAFT) and (card := _CARD.fullmatch(words)):
        values = seat.rules.bullheads or ()
        if card[2] and len(card[2]) > 1 and card[2] not in map(str, values):
            return None  # it is no card's bullheads, and may be another card
        words = card[1]
    # People may type a row's number, or nothing for "none". A model may mean something else.
    if not words or (words.isdigit() and words not in seat.moves):
        return None
    try:
        return seat.parse(words)
    except ValueError:
        return None
