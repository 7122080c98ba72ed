"""Django REST framework sends IDs as strings, since JavaScript rounds numbers of their size."""

from typing import Any

from django.db import models
from rest_framework import serializers

from .fields import ShardIdField


class IdField(serializers.IntegerField):  # type: ignore[misc]  # the framework has no types
    """An ID as a string. Give it as `pk_field` to a PrimaryKeyRelatedField that you declare."""

    def to_representation(self, value: int) -> str:
        return str(value)


def _holds_ids(field: object) -> bool:
    while isinstance(field, models.ForeignKey):
        field = field.target_field
    return isinstance(field, ShardIdField)


def send_ids_as_strings() -> None:
    """Reaches the keys and foreign keys that any ModelSerializer builds."""
    serializers.ModelSerializer.serializer_field_mapping[ShardIdField] = IdField
    build_plain_field = serializers.ModelSerializer.build_field

    def build_field(self: Any, name: str, info: Any, model: Any, depth: int) -> Any:
        kind, options = build_plain_field(self, name, info, model, depth)
        if issubclass(kind, serializers.PrimaryKeyRelatedField):
            if _holds_ids(info.relations[name].related_model._meta.pk):
                options["pk_field"] = IdField()
        elif kind is serializers.ReadOnlyField:
            fields = {field.attname: field for field in model._meta.fields}
            if _holds_ids(fields.get(name)):
                return IdField, {"read_only": True}
        return kind, options

    serializers.ModelSerializer.build_field = build_field
