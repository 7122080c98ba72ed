"""Operations for Alembic's migrations. Autogenerate writes calls of them."""

from collections.abc import Sequence

from alembic import op
from alembic.util import CommandError

from . import _sql
from .sqlalchemy import install as install_on
from .sqlalchemy import runner

__all__ = ["check_layout", "convert", "install", "use_layout"]


def _execute(statement: str) -> None:
    # op.execute would take each colon before a word for a parameter.
    context = op.get_context()
    if context.as_sql:
        context.impl.static_output(statement.rstrip(";\n") + ";")
    else:
        runner(op.get_bind())(statement)


def install(*, full: bool = False) -> None:
    """Installs or updates pg_shardid. With `full`, it includes conversions and partition upkeep."""
    if op.get_context().as_sql:
        for statement in _sql.install_statements(full=full):
            _execute(statement)
    else:
        install_on(op.get_bind(), full=full)


def use_layout(layout: str) -> None:
    """Chooses the database's layout. Call it before the first table that has an ID."""
    _execute(_sql.use_layout(layout))


def check_layout(layout: str) -> None:
    """Stops the migration in a database that would refuse the inserts of a default's layout."""
    _execute(_sql.check_layout(layout))


def convert(
    table: str,
    column: str = "id",
    *,
    shard: int | None = 0,
    layout: str | None = None,
    schema: str | None = None,
    online: bool = False,
    also: Sequence[str] = (),
    accept: Sequence[str] = (),
) -> None:
    """Keeps every key, widens what refers to them, and refuses while that would break something.

    With `online`, the table stays in use, and what the migration did before is committed.
    """
    context = op.get_context()
    if online and context.as_sql:
        raise CommandError("An online conversion plans its steps in the database: leave out --sql.")
    name = ".".join('"' + part.replace('"', '""') + '"' for part in (schema, table) if part)
    call = _sql.conversion(name, column, shard, layout, online=online, also=also, accept=accept)
    install(full=True)
    if online:
        with context.autocommit_block():
            for (step,) in runner(op.get_bind())(call):
                _execute(step)
    else:
        _execute(call)
