"""Reads and writes the IDs of pg_shardid. Only the database makes new ones, apart from OTIDs."""

from ._ciphers import decrypt, encrypt, from_public, to_public
from ._input import Error
from ._layouts import Layout, Parts, decode, floor, make_otid, otid_time
from ._sql import install_statements
from ._text_forms import (
    from_base32,
    from_prefixed,
    from_shortcode,
    to_base32,
    to_prefixed,
    to_shortcode,
)

__all__ = [
    "Error",
    "Layout",
    "Parts",
    "decode",
    "decrypt",
    "encrypt",
    "floor",
    "from_base32",
    "from_prefixed",
    "from_public",
    "from_shortcode",
    "install_statements",
    "make_otid",
    "otid_time",
    "to_base32",
    "to_prefixed",
    "to_public",
    "to_shortcode",
]
