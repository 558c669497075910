"""Ids that a person can read aloud and type."""

import secrets

_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # Nothing that looks like something else.
_LENGTH = 10  # 49 bits: a million ids collide with a chance of one in a thousand.


def new_id() -> str:
    number = secrets.randbelow(len(_ALPHABET) ** _LENGTH)
    letters = []
    for _ in range(_LENGTH):
        number, index = divmod(number, len(_ALPHABET))
        letters.append(_ALPHABET[index])
    return "".join(letters)
