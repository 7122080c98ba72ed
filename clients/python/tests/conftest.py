"""The tests use the installed package, and the server of the PG* variables: see `make test`."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import uuid4

import psycopg
import pytest

collect_ignore = ["shop"]


class Project:
    """An empty directory and an empty database, as a new user has them."""

    def __init__(self, path: Path, db: psycopg.Connection[Any]) -> None:
        self.path, self.db = path, db

    def python(self, arguments: str, *, fails: bool = False) -> str:
        command = [sys.executable, *arguments.split()]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, check=False)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def edit(self, pattern: str, old: str, new: str) -> None:
        (file,) = self.path.glob(pattern)
        assert old in file.read_text(), file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def rows(self, query: str) -> list[Any]:
        return self.db.execute(query).fetchall()

    def assert_has_the_edition_that_the_server_offers(self) -> None:
        found = self.rows("SELECT FROM pg_extension WHERE extname = 'pg_shardid'")
        assert ("native" if found else "sql") == os.environ["SHARDID_EDITION"]


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Project]:
    name = f"app_{uuid4().hex}"
    with psycopg.connect(autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    monkeypatch.setenv("PGDATABASE", name)
    with psycopg.connect(autocommit=True) as db:
        yield Project(tmp_path, db)
