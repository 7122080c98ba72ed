"""Makes the migrations that makemigrations wrote safe, as `migrate` is about to run them."""

from collections.abc import Sequence
from typing import Any, cast

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor as Editor
from django.db.migrations.exceptions import IrreversibleError
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState as State

from .. import _sql
from .fields import ShardIdField
from .operations import Convert, _DatabaseWide


class AlterKey(migrations.AlterField):
    """An AlterField to a ShardIdField. It is a conversion if the field was of another kind."""

    def converts(self, app_label: str, before: State) -> bool:
        field = before.models[app_label, self.model_name_lower].fields[self.name]
        return not isinstance(field, ShardIdField)

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        if self.converts(app_label, old):
            conversion = Convert(self.model_name, self.name, cast(ShardIdField, self.field))
            conversion.database_forwards(app_label, editor, old, new)
        else:
            super().database_forwards(app_label, editor, old, new)

    def database_backwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        if self.converts(app_label, new):
            key = f"{app_label}.{self.model_name}.{self.name}"
            raise IrreversibleError(f"The conversion of {key} to sharded IDs is not reversible.")
        super().database_backwards(app_label, editor, old, new)


class CheckLayout(_DatabaseWide):
    """PostgreSQL accepts a default that will refuse every insert."""

    def __init__(self, model_name: str, layout: str) -> None:
        self.model_name, self.layout = model_name, layout

    def database_forwards(self, app_label: str, editor: Editor, old: State, new: State) -> None:
        model = new.apps.get_model(app_label, self.model_name)
        if self.allow_migrate_model(editor.connection.alias, model):
            editor.execute(_sql.check_layout(self.layout), None)


def _guarded(operation: Any) -> list[Operation]:
    if type(operation) is migrations.AlterField and isinstance(operation.field, ShardIdField):
        operation = AlterKey(operation.model_name, operation.name, operation.field)
    if isinstance(operation, migrations.CreateModel):
        model_name, fields = operation.name, [field for _, field in operation.fields]
    elif isinstance(operation, migrations.AddField | migrations.AlterField):
        model_name, fields = operation.model_name, [operation.field]
    else:
        return [operation]
    layouts = (field.layout for field in fields if isinstance(field, ShardIdField))
    return [operation, *(CheckLayout(model_name, layout) for layout in layouts if layout)]


def guard_plan(plan: Sequence[tuple[Any, bool]] = (), **_: Any) -> None:
    for migration, _is_backwards in plan:
        migration.operations = [new for old in migration.operations for new in _guarded(old)]
