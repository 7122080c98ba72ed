"""Finds models that the database has outgrown."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.apps import AppConfig, apps
from django.core import checks
from django.db import connections, models, router

from .._sql import has_function
from ._database import runner

BIGINT_COLUMNS = """
    SELECT attrelid::regclass::text, attname,
           (attrelid, attname) IN (SELECT tbl, column_name FROM shardid.id_columns)
    FROM pg_attribute WHERE atttypid = 'bigint'::regtype
"""


def check_narrow_fields(
    app_configs: Sequence[AppConfig] | None, databases: Sequence[str] | None = None, **_: Any
) -> list[checks.CheckMessage]:
    """Django answers a lookup of a 64-bit value in a 32-bit field with no rows, without asking."""
    aliases = (alias for alias in databases or () if connections[alias].vendor == "postgresql")
    return [message for alias in aliases for message in _check(alias, app_configs)]


def _check(alias: str, app_configs: Sequence[AppConfig] | None) -> Iterator[checks.CheckMessage]:
    run = runner(connections[alias])
    rows = run(BIGINT_COLUMNS) if has_function(run, "layout_of") else []
    is_converted = {(table.replace('"', ""), column): found for table, column, found in rows}
    for model in (m for app in app_configs or apps.get_app_configs() for m in app.get_models()):
        if not router.allow_migrate_model(alias, model):
            continue
        for field in filter(_is_narrow, model._meta.local_fields):
            column = (model._meta.db_table.replace('"', ""), field.column)
            text = f"This {type(field).__name__} finds no ID in its bigint column of '{alias}'."
            if is_converted.get(column):
                hint = "Make it a pg_shardid.django.ShardIdField."
                yield checks.Error(text, hint, field, "pg_shardid.E002")
            elif column in is_converted:
                hint = "If the column holds IDs, make it a BigIntegerField."
                yield checks.Warning(text, hint, field, "pg_shardid.W001")


def _is_narrow(field: object) -> bool:
    return isinstance(field, models.IntegerField) and not isinstance(field, models.BigIntegerField)
