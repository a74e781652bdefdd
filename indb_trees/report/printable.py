"""Making a user's text safe to show."""


def printable(text: str) -> str:
    """Return a text with escapes in place of the characters that would steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
