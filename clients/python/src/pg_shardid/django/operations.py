"""Operations for migrations."""

from collections.abc import Sequence
from typing import Any

from django.db import NotSupportedError, migrations, router, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor as Editor
from django.db.migrations.operations.base import Operation, OperationCategory
from django.db.migrations.state import ProjectState as State

from .. import _sql
from ._database import runner
from .fields import ShardIdField


def install(editor: Editor, *, full: bool = False) -> None:
    with transaction.atomic(editor.connection.alias):
        full = full or _sql.is_full(runner(editor.connection))
        for statement in _sql.install_statements(full=full):
            editor.execute(statement, None)


def _applies(app_label: str, editor: Editor) -> bool:
    connection = editor.connection
    return connection.vendor == "postgresql" and router.allow_migrate(connection.alias, app_label)


class _DatabaseWide(Operation):
    """Changes no model. Unapplying it changes nothing, since stored IDs rely on what it did."""

    category = OperationCategory.SQL

    def state_forwards(self, app_label: str, state: State) -> None:
        pass

    def database_backwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        pass


class Install(_DatabaseWide):
    """Installs or updates pg_shardid. With `full`, it includes conversions and partition upkeep."""

    def __init__(self, *, full: bool = False) -> None:
        self.full = full

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        if _applies(app_label, editor):
            install(editor, full=self.full)

    def describe(self) -> str:
        return "Install pg_shardid"


class UseLayout(_DatabaseWide):
    """Chooses the database's layout. Put it before the first model that has a ShardIdField."""

    def __init__(self, layout: str) -> None:
        self.layout = layout

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        if _applies(app_label, editor):
            install(editor)
            editor.execute(_sql.use_layout(self.layout), None)

    def describe(self) -> str:
        return f"Use layout {self.layout} for IDs"


class Convert(migrations.AlterField):
    """What `migrate` runs for an AlterField to a new ShardIdField. Write it to pass options.

    It keeps every key, widens what refers to them, and refuses while that would break something.
    With `online`, the table stays in use, and the migration needs `atomic = False`.
    """

    reversible = False

    def __init__(
        self,
        model_name: str,
        name: str,
        field: ShardIdField,
        *,
        online: bool = False,
        also: Sequence[str] = (),
        accept: Sequence[str] = (),
    ) -> None:
        if not isinstance(field, ShardIdField):
            raise TypeError(f"Convert takes a ShardIdField, not {type(field).__name__}")
        super().__init__(model_name, name, field)
        self.online, self.also, self.accept = online, also, accept

    def deconstruct(self) -> Any:
        name, args, kwargs = super().deconstruct()
        options = {"online": self.online, "also": self.also, "accept": self.accept}
        return name, args, kwargs | {option: value for option, value in options.items() if value}

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        model = new.apps.get_model(app_label, self.model_name)
        if not self.allow_migrate_model(editor.connection.alias, model):
            return
        if self.online and editor.connection.in_atomic_block:
            raise NotSupportedError("Convert(online=True) needs atomic = False in its migration.")
        old_key = old.apps.get_model(app_label, self.model_name)._meta.get_field(self.name)
        key = model._meta.get_field(self.name)
        if old_key.column != key.column:
            raise NotSupportedError(f"Convert cannot rename: keep db_column={old_key.column!r}.")

        # The conversion finds what to widen by foreign keys, which Django adds last.
        while editor.deferred_sql:
            editor.execute(editor.deferred_sql.pop(0), None)
        install(editor, full=True)
        statement = _sql.conversion(
            editor.quote_name(model._meta.db_table),
            key.column,
            key.shard,
            key.layout,
            online=self.online,
            also=[*self.also, *_without_constraints(key, editor)],
            accept=self.accept,
        )
        if self.online and not editor.collect_sql:
            for (step,) in runner(editor.connection)(statement):
                editor.execute(step, None)
        else:
            editor.execute(statement, None)

    def describe(self) -> str:
        return f"Convert {self.model_name}.{self.name} to sharded IDs"


def _without_constraints(key: Any, editor: Editor) -> list[str]:
    """The columns that refer to a key, directly or not, though the database does not know it."""
    columns = []
    for relation in key.model._meta.get_fields(include_parents=False, include_hidden=True):
        is_foreign_key = relation.auto_created and (relation.one_to_many or relation.one_to_one)
        if is_foreign_key and not relation.concrete and relation.field.target_field == key:
            field, options = relation.field, relation.related_model._meta
            if not field.db_constraint and options.managed:
                columns.append(".".join(map(editor.quote_name, (options.db_table, field.column))))
            columns += _without_constraints(field, editor)
    return columns
