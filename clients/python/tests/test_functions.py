"""The functions that need no database."""

import json
import pickle
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any, cast

import pytest

import pg_shardid

VECTORS = (Path(__file__).parents[2] / "vectors.jsonl").read_text("utf-8").splitlines()


def time_of(unix_ms: str) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=int(unix_ms))


def outcome(call: str, arguments: list[Any]) -> str:
    function: Callable[..., Any] = getattr(pg_shardid, call.removeprefix("id_"))
    if call.endswith(("public", "crypt")):
        arguments[-1] = bytes.fromhex(arguments[-1])
    if call == "id_floor":
        arguments[0] = time_of(arguments[0])
    try:
        result = function(*arguments)
    except pg_shardid.Error as error:
        return f"error {error.sqlstate}"
    if isinstance(result, datetime):
        return str(round(result.timestamp() * 1000))
    return json.dumps(result).strip('"')


@pytest.mark.parametrize("line", VECTORS)
def test_vector(line: str) -> None:
    call, *arguments, expected = json.loads(line)
    assert outcome(call, arguments) == expected


def test_parts_have_a_time_unless_the_key_is_an_old_one() -> None:
    assert pg_shardid.decode(11637205501278089).created_at == time_of("1315607284721")
    assert pg_shardid.decode(42).created_at is None


def test_otids_have_their_time_and_22_random_bits() -> None:
    time = datetime(2026, 1, 1, 2, 3, 4, 5000, timezone(timedelta(hours=2)))
    otids = [pg_shardid.make_otid(time) for _ in range(200)]
    assert {pg_shardid.otid_time(otid) for otid in otids} == {time}
    assert all({otid >> bit & 1 for otid in otids} == {0, 1} for bit in range(22))
    before = datetime.now(UTC) - timedelta(milliseconds=1)
    assert before <= pg_shardid.otid_time(pg_shardid.make_otid()) <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: pg_shardid.make_otid(time_of("0").replace(tzinfo=None)), "no time zone"),
        (lambda: pg_shardid.make_otid(time_of("-1")), "out of range"),
        (lambda: pg_shardid.make_otid(time_of(str(2**41))), "out of range"),
        (lambda: pg_shardid.make_otid(json.loads("0")), "datetime, not int"),
        (lambda: pg_shardid.floor(cast(Any, time_of("0").date())), "datetime, not date"),
        (lambda: pg_shardid.decode(json.loads("1.1637205501278089e16")), "float"),
        (lambda: pg_shardid.to_public(1, "cus", json.loads('"0123456789abcdef"')), "fromhex"),
    ],
)
def test_what_could_be_misread_is_refused(call: Callable[[], object], words: str) -> None:
    with pytest.raises((pg_shardid.Error, TypeError), match=words):
        call()


def test_an_error_crosses_processes_whole() -> None:
    with pytest.raises(pg_shardid.Error) as caught:
        pg_shardid.from_base32("*")
    assert pickle.loads(pickle.dumps(caught.value)).sqlstate == "22P02"


def test_the_error_without_aes_names_the_extra(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "cryptography.hazmat.primitives.ciphers", None)
    with pytest.raises(ModuleNotFoundError, match=r"pg-shardid\[crypto\]"):
        pg_shardid.to_public(1, "cus", bytes(16))
