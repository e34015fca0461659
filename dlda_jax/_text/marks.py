"""What a token's surroundings showed before it became a lower-case word, as the bits of a byte."""

# What follows the token: only space, one of `JOINTS` and then the next token, or a clause's end.
JOINTS = ("-", "'", ".", "/")
SPACE, HYPHEN, APOSTROPHE, DOT, SLASH, END = 0, 1, 2, 3, 4, 7
JOINT = 7
CAPITALS = 8
# As in "U.S.", which is a name even where all is in capitals.
INITIALS = 16

Token = tuple[str, int]
"""A form and its marks. Punctuation that follows no word has the empty form."""

_JOINT_OF = {"-": HYPHEN, "‐": HYPHEN, "'": APOSTROPHE, "’": APOSTROPHE, ".": DOT, "/": SLASH}
_QUOTES = " \t\r\n\"'“”‘’«»„*_"


def joint_between(gap: str) -> int:
    return _JOINT_OF.get(gap) or joint_after(gap)


def joint_after(gap: str) -> int:
    return END if gap.strip(_QUOTES) else SPACE
