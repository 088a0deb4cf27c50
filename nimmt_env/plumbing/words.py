"""Text for people to read."""


def printable(text: object) -> str:
    """A user's text with every control character spelt out, so that a terminal only shows it."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
