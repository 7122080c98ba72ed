"""Values from outside, and the error that refuses them."""

import operator
import re

MAX_ID = (1 << 63) - 1
INVALID_PARAMETER = "22023"
INVALID_TEXT = "22P02"
OUT_OF_RANGE = "22003"

# Unicode's white space, and the invisible marks that come along with pasted text.
_BLANK = re.compile("[\t-\r \x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]")
_MAX_BYTES = 256


class Error(ValueError):
    """A value that the database would refuse too, with the SQLSTATE that it would give."""

    def __init__(self, message: str, sqlstate: str = INVALID_PARAMETER) -> None:
        super().__init__(message)
        self.sqlstate = sqlstate


class Input:
    """Text that is bounded and trimmed. `what` says what it should be, such as "shortcode"."""

    def __init__(self, what: str, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a {what} is a str, not {type(text).__name__}")
        self.what = what
        self.text = _BLANK.sub(" ", text[:_MAX_BYTES]).strip(" ")
        if len(text.encode(errors="replace")) > _MAX_BYTES:
            raise self.invalid(f"it is longer than {_MAX_BYTES} bytes")
        if not self.text:
            raise self.invalid("it is empty")

    def invalid(self, cause: str, sqlstate: str = INVALID_TEXT) -> Error:
        return Error(f"invalid {self.what} {self.text[:64]!a}: {cause}", sqlstate)


def checked_id(id: int | str) -> int:
    """Takes digits too, since JSON carries an ID as a string. A float may have been rounded."""
    if isinstance(id, str):
        digits = Input("ID", id)
        if not re.fullmatch("[-+]?[0-9]+", digits.text):
            raise digits.invalid("it is not a decimal number")
        id = int(digits.text)
    id = operator.index(id)
    if not -MAX_ID - 1 <= id <= MAX_ID:
        raise Error(f"id {id} is out of range: an ID has 63 bits", OUT_OF_RANGE)
    if id < 0:
        raise Error(f"id {id} is out of range: an ID is never negative")
    return id
