"""A primary key for SQLAlchemy."""

import sys
from functools import cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    DefaultClause,
    Engine,
    Table,
    event,
    literal_column,
)
from sqlalchemy.exc import InvalidRequestError
from sqlalchemy.orm import MappedColumn, mapped_column

from . import _sql

__all__ = ["NextId", "id_column", "install"]


class NextId(DefaultClause):
    """A `server_default` that calls `next_id`. For a Core table, use it on a BigInteger column."""

    def __init__(self, shard: int | None = 0, layout: str | None = None) -> None:
        self.shard, self.layout = shard, layout
        super().__init__("")
        self.follow("instagram")
        _refuse_alembic_without_plugins()

    def follow(self, database_layout: str) -> None:
        """Names the database's layout, unless the model has its own."""
        self.written = self.layout or database_layout
        self.arg = literal_column(_sql.next_id(self.shard, self.written))


def id_column(
    name: str | None = None, *, shard: int | None = 0, layout: str | None = None, **kwargs: Any
) -> MappedColumn[int]:
    """A primary key that the database fills with `next_id`. The rest goes to `mapped_column`.

    With `shard=None`, each database's setting `shardid.shard_id` decides.
    The layout is the database's, unless one is named.
    """
    kwargs.setdefault("primary_key", True)
    # SQLAlchemy pairs the keys of an autoincrement column with their objects by sorting them,
    # which is wrong for a mix of shards.
    default = NextId(shard, layout)
    return mapped_column(
        name=name, type_=BigInteger, server_default=default, autoincrement=False, **kwargs
    )


def runner(connection: Connection) -> _sql.Run:
    def run(statement: str) -> list[Any]:
        result = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        return list(result) if result.returns_rows else []

    return run


def install(connection: Connection, *, full: bool = False) -> None:
    """Installs or updates pg_shardid. With `full`, it includes conversions and partition upkeep."""
    run = runner(connection)
    for statement in _sql.install_statements(full=full or _sql.is_full(run)):
        run(statement)


def id_columns(*tables: Table) -> list[tuple[Column[Any], NextId]]:
    defaults = ((column, column.server_default) for table in tables for column in table.columns)
    return [(column, default) for column, default in defaults if isinstance(default, NextId)]


@event.listens_for(Table, "before_create")
def _install_for_create_all(table: Table, connection: Connection, **_: Any) -> None:
    # A mock engine only prints statements.
    if not id_columns(table) or not isinstance(connection, Connection):
        return
    if connection.dialect.name != "postgresql":
        raise NotImplementedError(f"id_column needs PostgreSQL, not {connection.dialect.name}")
    run = runner(connection)
    if not _sql.has_function(run, "layout"):
        install(connection)
        everywhere = id_columns(*table.metadata.tables.values())
        if layout := _sql.common_layout(default.layout for _, default in everywhere):
            run(_sql.use_layout(layout))
    for _column, default in id_columns(table):
        default.follow(_sql.database_layout(run))


@event.listens_for(Engine, "before_execute")
def _refuse_sorted_keys(connection: Connection, statement: Any, rows: list[Any], *_: Any) -> None:
    """Stops a batch whose keys a trigger takes from any shard, and SQLAlchemy would then sort."""
    if len(rows) < 2 or not getattr(statement, "_sort_by_parameter_order", False):
        return
    key = getattr(statement.table, "autoincrement_column", None)
    if key is None or key.key in rows[0] or connection.dialect.name != "postgresql":
        return
    # A sentinel of the model's own, or a key with a default, is not sorted.
    if key.server_default is not None and key.identity is None:
        return
    if any(column._insert_sentinel for column in key.table.columns if column is not key):
        return
    names = connection.schema_for_object(key.table), key.table.name
    table = ".".join(connection.dialect.identifier_preparer.quote(name) for name in names if name)
    # No answer is kept, since a migration may add the trigger while connections are open.
    if _sql.has_id_trigger(runner(connection), table, key.name):
        raise InvalidRequestError(
            f"A trigger fills {key} with IDs, and the model takes it for a serial key, so objects "
            "would get other rows' keys. Declare it as mapped_column(BigInteger, primary_key=True, "
            "autoincrement=False, server_default=FetchedValue())."
        )


@cache
def _refuse_alembic_without_plugins() -> None:
    """Its autogenerate would leave a serial key unconverted, and offer to drop the counters."""
    version = getattr(sys.modules.get("alembic"), "__version__", None)
    if version and [int(part) for part in version.split(".")[:2]] < [1, 18]:
        from alembic.autogenerate import comparators
        from alembic.util import CommandError

        @comparators.dispatch_for("schema")
        def refuse(*_: Any) -> Any:
            raise CommandError(f"pg_shardid needs Alembic 1.18 or later, and this is {version}.")
