"""The plugin for Alembic's autogenerate. Alembic loads it by its entry point."""

from typing import TYPE_CHECKING, Any

from alembic.autogenerate.render import renderers
from alembic.operations import ops
from alembic.util import CommandError, DispatchPriority
from alembic.util import PriorityDispatchResult as Result
from sqlalchemy import BigInteger, Column, Integer

from . import _sql
from ._layouts import Layout
from .sqlalchemy import NextId, id_columns, runner

if TYPE_CHECKING:
    from alembic.autogenerate.api import AutogenContext
    from alembic.runtime.plugins import Plugin


class Code(ops.MigrateOperation):
    """A line of a migration, and the line that undoes it."""

    def __init__(self, line: str, undo: str = "pass  # pg_shardid stays installed") -> None:
        self.line, self.undo = line, undo

    def reverse(self) -> "Code":
        return Code(self.undo, self.line)

    def to_diff_tuple(self) -> tuple[str, str]:
        return "pg_shardid", self.line


@renderers.dispatch_for(Code)
def _render(context: "AutogenContext", code: Code) -> str:
    context.imports.add("import pg_shardid.alembic")
    return code.line


def _run(context: "AutogenContext") -> _sql.Run:
    assert context.connection is not None
    return runner(context.connection)


def _name(context: "AutogenContext", column: Column[Any]) -> str:
    """The column's table and name, as a row of SQL."""
    table = context.dialect.identifier_preparer.format_table(column.table)
    return f"(to_regclass({_sql.literal(table)}), {_sql.literal(column.name)})"


def _generator(context: "AutogenContext", column: Column[Any]) -> tuple[Any, Layout | None] | None:
    """The shard and the layout that the database fills a column from. Either may vary."""
    run = _run(context)
    if not _sql.has_function(run, "layout_of"):
        return None
    where = f"(tbl, column_name) = {_name(context, column)}"
    for shard, layout in run(
        f"SELECT shard_id, layout::text FROM shardid.id_columns WHERE {where}"
    ):
        return shard, layout and Layout.parse(layout)
    return None


def _needs_conversion(context: "AutogenContext", column: Column[Any]) -> bool:
    exists = f"SELECT 1 FROM pg_attribute WHERE (attrelid, attname) = {_name(context, column)}"
    return bool(_run(context)(exists)) and not _generator(context, column)


def _key_behind(column: Column[Any], seen: tuple[Column[Any], ...] = ()) -> Column[Any] | None:
    """The ID column that this one is, or refers to through any chain of foreign keys."""
    if isinstance(column.server_default, NextId):
        return column
    targets = (key.column for key in column.foreign_keys if key.column not in set(seen))
    keys = (_key_behind(target, (*seen, column)) for target in targets)
    return next((key for key in keys if key is not None), None)


def _prepare(context: "AutogenContext", upgrade: ops.UpgradeOps) -> Result:
    """Begins the migration with what its ID columns need."""
    for column in (column for table in context.sorted_tables for column in table.columns):
        is_narrow = isinstance(column.type, Integer) and not isinstance(column.type, BigInteger)
        if is_narrow and _key_behind(column) is not None:
            raise CommandError(f"{column} holds IDs: leave out its type, or make it a BigInteger.")

    columns = id_columns(*context.sorted_tables)
    if not columns:
        return Result.CONTINUE
    layout = _sql.database_layout(_run(context))
    # Whether it is installed here says nothing of the other databases that the migration will meet.
    if not any(_generator(context, column) for column, _ in columns):
        upgrade.ops.append(Code("pg_shardid.alembic.install()"))
        layout = _sql.common_layout(default.layout for _, default in columns) or layout
        if layout != "instagram":
            upgrade.ops.append(Code(f"pg_shardid.alembic.use_layout({layout!r})"))
    new_layouts = set()
    for column, default in columns:
        default.follow(layout)
        if _needs_conversion(context, column):
            upgrade.ops.append(_conversion(column, default))
        elif _generator(context, column) != (default.shard, Layout.parse(default.written)):
            new_layouts.add(default.written)
    for written in sorted(new_layouts):
        upgrade.ops.append(Code(f"pg_shardid.alembic.check_layout({written!r})"))
    return Result.CONTINUE


def _conversion(column: Column[Any], default: NextId) -> Code:
    names = {"layout": default.layout, "schema": column.table.schema}
    options = "".join(f", {name}={str(value)!r}" for name, value in names.items() if value)
    target = f"{str(column.table.name)!r}, {str(column.name)!r}, shard={default.shard}"
    refusal = f"the IDs of {column} cannot become serial keys again"
    return Code(
        f"pg_shardid.alembic.convert({target}{options})", f"raise NotImplementedError({refusal!r})"
    )


def _hide_schema(context: "AutogenContext", _: ops.UpgradeOps, schemas: set[str | None]) -> Result:
    schemas.discard("shardid")
    return Result.CONTINUE


def _compare_type(context: "AutogenContext", change: ops.AlterColumnOp, *arguments: Any) -> Result:
    """A conversion widens the key and its foreign keys itself, and carries their views along."""
    *_, stored, column = arguments
    key = _key_behind(column)
    if key is None or not (key is column or stored.foreign_keys):
        return Result.CONTINUE
    change.existing_type = column.type
    return Result.STOP if _needs_conversion(context, key) else Result.CONTINUE


def _compare_default(
    context: "AutogenContext", change: ops.AlterColumnOp, *arguments: Any
) -> Result:
    """Alembic itself would compare two texts, and then the results of two calls."""
    *_, stored, column = arguments
    default = column.server_default
    if not isinstance(default, NextId):
        if column is column.table.autoincrement_column and _generator(context, column):
            raise CommandError(
                f"The database fills {column} with IDs, and the model takes it for a serial key. "
                "Declare it with pg_shardid.sqlalchemy.id_column, or with autoincrement=False."
            )
        return Result.CONTINUE
    if _generator(context, column) not in (None, (default.shard, Layout.parse(default.written))):
        change.existing_server_default = stored.server_default
        change.modify_server_default = default
    return Result.STOP


def setup(plugin: "Plugin") -> None:
    for compare, target, element in (
        (_prepare, "autogenerate", None),
        (_hide_schema, "schema", None),
        (_compare_type, "column", "types"),
        (_compare_default, "column", "server_default"),
    ):
        plugin.add_autogenerate_comparator(
            compare, target, element, qualifier="postgresql", priority=DispatchPriority.FIRST
        )
