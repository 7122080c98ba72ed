"""What the app adds to a project."""

from importlib.util import find_spec

from django.apps import AppConfig
from django.core import checks

from .checks import check_narrow_fields


class ShardIdConfig(AppConfig):
    name = "pg_shardid.django"
    label = "pg_shardid"

    def ready(self) -> None:
        checks.register(check_narrow_fields, checks.Tags.database)
        if find_spec("rest_framework"):
            from . import rest_framework

            rest_framework.send_ids_as_strings()
