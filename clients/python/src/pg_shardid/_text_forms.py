"""IDs as digits of an alphabet, most significant first."""

import re
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase, digits

from ._input import MAX_ID, OUT_OF_RANGE, Error, Input, checked_id


@dataclass(frozen=True)
class Alphabet:
    symbols: str
    bits: int

    def spell(self, number: int, length: int) -> str:
        places = reversed(range(length))
        return "".join(self.symbols[(number >> n * self.bits) % len(self.symbols)] for n in places)

    def read(self, typed: Input, code: str, shortest: int, longest: int) -> int:
        number = 0
        for symbol in code:
            if symbol not in self.symbols:
                raise typed.invalid(f"the character {symbol!a} is not one of its digits")
            number = number << self.bits | self.symbols.index(symbol)
        if not shortest <= len(code) <= longest:
            at_most = "at most " if shortest < longest else ""
            raise typed.invalid(f"its length is {len(code)}, and must be {at_most}{longest}")
        return number


CROCKFORD = Alphabet("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 5)
URL_SAFE = Alphabet(f"{ascii_uppercase}{ascii_lowercase}{digits}-_", 6)
# str.upper would also turn some letters past ASCII into digits.
_UPPER = str.maketrans(ascii_lowercase, ascii_uppercase)
_LOOKALIKES = str.maketrans("ILO", "110", "-")


def read_base32(typed: Input, code: str, length: int) -> int:
    return CROCKFORD.read(typed, code.translate(_UPPER).translate(_LOOKALIKES), length, length)


def within_63_bits(typed: Input, number: int) -> int:
    if number > MAX_ID:
        raise typed.invalid("its value takes more than the 63 bits of an ID", OUT_OF_RANGE)
    return number


def check_prefix(prefix: str) -> None:
    if not re.fullmatch("[a-z]([a-z_]{0,30}[a-z])?", prefix):
        raise Error(f"invalid prefix {prefix[:64]!a}: a prefix is 1 to 32 of a-z and inner _")


def after_prefix(typed: Input, prefix: str) -> str:
    found, _, code = typed.text.rpartition("_")
    if found.translate(_UPPER) != prefix.upper():
        raise typed.invalid(f"its prefix must be {prefix}")
    return code


def to_base32(id: int | str) -> str:
    """13 characters of Crockford's base32, which sort as the IDs do."""
    return CROCKFORD.spell(checked_id(id), 13)


def from_base32(code: str) -> int:
    """Takes either case, hyphens, and I, L and O for the digits that they look like."""
    typed = Input("base32 ID", code)
    return within_63_bits(typed, read_base32(typed, typed.text, 13))


def to_prefixed(id: int | str, prefix: str) -> str:
    """The prefix, an underscore, and the base32 form in lower case."""
    check_prefix(prefix)
    return f"{prefix}_{to_base32(id).lower()}"


def from_prefixed(code: str, prefix: str) -> int:
    """The ID of a code that has this prefix."""
    check_prefix(prefix)
    typed = Input("prefixed ID", code)
    return within_63_bits(typed, read_base32(typed, after_prefix(typed, prefix), 13))


def to_shortcode(id: int | str) -> str:
    """Instagram's shortcode, of up to 11 characters."""
    return URL_SAFE.spell(checked_id(id), 11).lstrip("A") or "A"


def from_shortcode(code: str) -> int:
    """The ID of a shortcode."""
    typed = Input("shortcode", code)
    return within_63_bits(typed, URL_SAFE.read(typed, typed.text, 1, 11))
