"""The text forms that hide an ID under a key of 16 or 32 bytes."""

from hashlib import sha256
from hmac import compare_digest

from ._input import MAX_ID, Error, Input, checked_id
from ._text_forms import (
    CROCKFORD,
    URL_SAFE,
    after_prefix,
    check_prefix,
    read_base32,
    within_63_bits,
)

# FF1's block P, for radix 64, 11 digits and no tweak.
_FF1_HEADER = 0x0102010000400A050000000B00000000


class _Aes:
    """AES on one block, as a number. Make it first: swapped arguments must not show the key."""

    def __init__(self, key: bytes) -> None:
        try:
            from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
        except ModuleNotFoundError as error:
            cure = "install pg-shardid[crypto], or the package cryptography"
            raise ModuleNotFoundError(f"public and encrypted IDs need AES: {cure}") from error
        if isinstance(key, str):
            raise TypeError("a key is bytes: for one in hexadecimal, use bytes.fromhex")
        if len(key) not in (16, 32):
            raise Error(f"a key of {len(key)} bytes is not allowed: a key has 16 or 32")
        self.cipher = Cipher(algorithms.AES(key), modes.ECB())

    def encrypt(self, block: int) -> int:
        return int.from_bytes(self.cipher.encryptor().update(block.to_bytes(16)))

    def decrypt(self, block: int) -> int:
        return int.from_bytes(self.cipher.decryptor().update(block.to_bytes(16)))


def _check_of(prefix: str) -> bytes:
    check_prefix(prefix)
    return sha256(prefix.encode()).digest()[:8]


def to_public(id: int | str, prefix: str, key: bytes) -> str:
    """The prefix, an underscore, and 26 characters that hide the ID and detect any change."""
    aes, check = _Aes(key), _check_of(prefix)
    block = aes.encrypt(checked_id(id) << 64 | int.from_bytes(check))
    return f"{prefix}_{CROCKFORD.spell(block, 26).lower()}"


def from_public(code: str, prefix: str, key: bytes) -> int:
    """The ID of a public ID in any letter case. A typo, another key or another prefix fails."""
    aes, check, typed = _Aes(key), _check_of(prefix), Input("public ID", code)
    excess, block = divmod(read_base32(typed, after_prefix(typed, prefix), 26), 1 << 128)
    id, found = divmod(aes.decrypt(block), 1 << 64)
    if excess or not compare_digest(found.to_bytes(8), check) or id > MAX_ID:
        raise typed.invalid("it was mistyped, or made with another key or another prefix")
    return id


def _ff1(aes: _Aes, number: int, rounds: range) -> int:
    """The halves are the first 5 digits and the last 6. A round adds to one, or backwards takes."""
    high, low = divmod(number, 1 << 36)
    header = aes.encrypt(_FF1_HEADER)
    for round in rounds:
        term = rounds.step * (
            aes.encrypt(header ^ (round << 40 | (high if round % 2 else low))) >> 32
        )
        if round % 2:
            low = (low + term) % (1 << 36)
        else:
            high = (high + term) % (1 << 30)
    return high << 36 | low


def encrypt(id: int | str, key: bytes) -> str:
    """11 URL-safe characters that hide the ID. They have no check, so prefer `to_public`."""
    return URL_SAFE.spell(_ff1(_Aes(key), checked_id(id), range(10)), 11)


def decrypt(code: str, key: bytes) -> int:
    """The ID that `encrypt` hid with this key."""
    aes, typed = _Aes(key), Input("encrypted ID", code)
    number = URL_SAFE.read(typed, typed.text, 11, 11)
    return within_63_bits(typed, _ff1(aes, number, range(9, -1, -1)))
