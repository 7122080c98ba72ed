"""How time, shard and sequence are packed into an ID."""

import re
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from ._input import MAX_ID, Error, Input, checked_id

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_TIMESTAMP = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)"
    r"(?: *z|[t ]+(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,](\d{1,3})0*)?)? *(z|[-+]\d\d(?::?[0-5]\d)?))?",
    re.ASCII,
)


class Parts(NamedTuple):
    """The fields of an ID. An old serial key has no time."""

    unix_ms: int | None
    shard: int
    sequence: int

    @property
    def created_at(self) -> datetime | None:
        return None if self.unix_ms is None else _UNIX_EPOCH + self.unix_ms * _MILLISECOND


@dataclass(frozen=True)
class Layout:
    """The widths of an ID's fields, and the epoch of its time in Unix milliseconds."""

    time_bits: int
    shard_bits: int
    sequence_bits: int
    epoch_ms: int

    def __post_init__(self) -> None:
        fields = (self.shard_bits, self.sequence_bits)
        if not (1 <= self.time_bits <= 52 and all(0 <= bits <= 31 for bits in fields)):
            raise Error("the time takes 1 to 52 bits, and the shard and the sequence at most 31")
        if self.time_bits + sum(fields) > 64:
            raise Error("the widths add up to more than 64 bits")
        if not 0 <= self.epoch_ms < 253_402_300_800_000:
            raise Error("the epoch is outside the years 1970 to 9999")

    @staticmethod
    @lru_cache
    def parse(text: str) -> "Layout":
        """Reads a preset's name, `preset@epoch` or `time/shard/sequence@epoch`, as SQL does."""
        typed = Input("layout", text)
        head, at, epoch = (part.strip(" ") for part in typed.text.lower().partition("@"))
        widths = re.fullmatch("([0-9]+) */ *([0-9]+) */ *([0-9]+)", head)
        try:
            if widths:
                return Layout(int(widths[1]), int(widths[2]), int(widths[3]), _read_epoch(epoch))
            if head in PRESETS:
                return replace(PRESETS[head], epoch_ms=_read_epoch(epoch)) if at else PRESETS[head]
        except ValueError as cause:
            raise typed.invalid(str(cause)) from None
        raise typed.invalid(f"write one of {', '.join(PRESETS)}, or as in 41/13/10@2026-01-01")

    @property
    def time_shift(self) -> int:
        return self.shard_bits + self.sequence_bits

    @property
    def max_id(self) -> int:
        return min(MAX_ID, (1 << (self.time_bits + self.time_shift)) - 1)


PRESETS = {
    "instagram": Layout(41, 13, 10, 1_314_220_021_721),
    "twitter": Layout(41, 10, 12, 1_288_834_974_657),
    "discord": Layout(42, 10, 12, 1_420_070_400_000),
    "mastodon": Layout(48, 0, 16, 0),
    "tsid": Layout(42, 10, 12, 1_577_836_800_000),
    "pgedge": Layout(41, 10, 12, 1_672_531_200_000),
    "js53": Layout(41, 5, 7, 1_577_836_800_000),
}
_OTID = Layout(41, 0, 22, 0)


def _read_epoch(text: str) -> int:
    if re.fullmatch("[0-9]+", text):
        if 0 < int(text) < 315_532_800_000 or 19 * 10**12 <= int(text) < 21 * 10**12:
            raise Error("the epoch looks like seconds, or a date in one number: write YYYY-MM-DD")
        return int(text)
    found = _TIMESTAMP.fullmatch(re.sub("utc|gmt", "z", text))
    if not found:
        raise Error("the epoch is a date, a timestamp with an offset, or Unix milliseconds")
    year, month, day, hour, minute, second = (part.zfill(2) for part in found.groups("")[:6])
    clock = f"{hour}:{minute}:{second}.{found[7] or 0}{found[8] or 'z'}".upper()
    return _unix_ms(datetime.fromisoformat(f"{year}-{month}-{day}T{clock}"))


def _unix_ms(time: datetime) -> int:
    if not isinstance(time, datetime):
        raise TypeError(f"a time is a datetime, not {type(time).__name__}")
    if time.utcoffset() is None:
        raise Error(f"the time {time} has no time zone: add tzinfo=datetime.UTC or another")
    return (time - _UNIX_EPOCH) // _MILLISECOND


def _layout(layout: Layout | str) -> Layout:
    return layout if isinstance(layout, Layout) else Layout.parse(layout)


def decode(id: int | str, layout: Layout | str = "instagram") -> Parts:
    """The time, shard and sequence number of an ID."""
    id, layout = checked_id(id), _layout(layout)
    if id > layout.max_id:
        raise Error(f"id {id} is out of range: this layout has IDs 0 to {layout.max_id}")
    rest, sequence = divmod(id, 1 << layout.sequence_bits)
    time, shard = divmod(rest, 1 << layout.shard_bits)
    is_old_key = id < 1 << 40 and time < 3_600_000 and layout != _OTID
    return Parts(None if is_old_key else layout.epoch_ms + time, shard, sequence)


def floor(created_at: datetime, layout: Layout | str = "instagram") -> int:
    """The lowest ID of a millisecond, as a bound for queries."""
    layout = _layout(layout)
    time = max(0, _unix_ms(created_at) - layout.epoch_ms)
    return min(time << layout.time_shift, layout.max_id + 1, MAX_ID)


def make_otid(created_at: datetime | None = None) -> int:
    """An OTID: a time, by default the present, and 22 random bits."""
    unix_ms = _unix_ms(datetime.now(UTC) if created_at is None else created_at)
    if not 0 <= unix_ms < 1 << 41:
        raise Error(f"created_at {created_at} is out of range: OTIDs run from 1970 to 2039-09-07")
    return unix_ms << 22 | secrets.randbits(22)


def otid_time(otid: int | str) -> datetime:
    """When an OTID was made."""
    return _UNIX_EPOCH + (checked_id(otid) >> 22) * _MILLISECOND
