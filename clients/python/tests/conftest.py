"""The tests use the installed package, and the server of the PG* variables: see `make test`."""

import gc
import multiprocessing
import os
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import uuid4

import psycopg
import pytest

collect_ignore = ["shop"]
STREAMS = {"stdout": 1, "stderr": 2}

# Importing the framework is most of a command's time, so each is a fork of a process that did so.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "pytest",
        "psycopg",
        "alembic.config",
        "sqlalchemy.orm",
        "sqlalchemy.dialects.postgresql",
        "django.test",
        "django.contrib.admin",
        "django.core.management.commands.migrate",
    ]
)


def run_python(arguments: str, directory: Path, environment: dict[str, str]) -> None:
    gc.freeze()
    os.chdir(directory)
    os.environ.update(environment)
    for stream, descriptor in STREAMS.items():
        with (directory / stream).open("w") as file:
            os.dup2(file.fileno(), descriptor)
    sys.path = [str(directory), *(path for path in sys.path if path != str(Path(__file__).parent))]
    sys.argv = arguments.removeprefix("-m ").split()
    run = runpy.run_module if arguments.startswith("-m ") else runpy.run_path
    run(sys.argv[0], run_name="__main__")


class Project:
    """An empty directory and an empty database, as a new user has them."""

    def __init__(self, path: Path, db: psycopg.Connection[Any]) -> None:
        self.path, self.db = path, db

    def python(self, arguments: str, *, fails: bool = False) -> str:
        """Runs a module or a script in a process of its own, and returns what that printed."""
        process = FORKS.Process(target=run_python, args=(arguments, self.path, dict(os.environ)))
        process.start()
        process.join()
        printed = "".join((self.path / stream).read_text() for stream in STREAMS)
        assert bool(process.exitcode) == fails, printed
        return printed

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
