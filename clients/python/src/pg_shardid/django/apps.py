"""What the app adds to a project."""

from importlib.util import find_spec
from typing import Any

from django.apps import AppConfig, apps
from django.core import checks
from django.db import connections, router
from django.db.models.signals import pre_migrate

from .. import _sql
from ._database import runner
from ._plan import guard_plan
from .checks import check_narrow_fields
from .fields import ShardIdField
from .operations import install


class ShardIdConfig(AppConfig):
    name = "pg_shardid.django"
    label = "pg_shardid"

    def ready(self) -> None:
        checks.register(check_narrow_fields, checks.Tags.database)
        pre_migrate.connect(install_for_models, sender=self)
        pre_migrate.connect(guard_plan, sender=self)
        if find_spec("rest_framework"):
            from .rest_framework import send_ids_as_strings

            send_ids_as_strings()


def install_for_models(using: str, **_: Any) -> None:
    """Comes before every migration, so that their order across apps does not matter."""
    connection = connections[using]
    models = apps.get_models()
    fields: list[object] = [model._meta.auto_field for model in models]
    keys = [
        field
        for field in fields
        if isinstance(field, ShardIdField) and router.allow_migrate_model(using, field.model)
    ]
    if not keys or connection.vendor != "postgresql":
        return
    with connection.schema_editor() as editor:
        is_new = not _sql.has_function(runner(connection), "layout_of")
        install(editor)
        layout = _sql.common_layout(key.layout for key in keys if not key.auto_created)
        if is_new and layout:
            editor.execute(_sql.use_layout(layout), None)
