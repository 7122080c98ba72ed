"""Django REST framework sends IDs as strings, since JavaScript rounds numbers of their size."""

from typing import Any

from django.db import models
from rest_framework import serializers

from .fields import ShardIdField, may_be_rounded


class IdField(serializers.IntegerField):  # type: ignore[misc]  # the framework has no types
    """An ID as a string. It takes a number only below 2^53."""

    def to_representation(self, value: int) -> str:
        return str(value)

    def to_internal_value(self, data: object) -> Any:
        if isinstance(data, int | float) and may_be_rounded(data):
            message = "A number of this size may have been rounded: send the ID as a string."
            raise serializers.ValidationError(message, "rounded")
        return super().to_internal_value(data)


def _holds_ids(field: object) -> bool:
    while isinstance(field, models.ForeignKey):
        field = field.target_field
    return isinstance(field, ShardIdField)


def _follow(model: Any, source: str) -> Any:
    """The model's field or relation that a source such as "album.owner.id" names, if any."""
    found = None
    for name in source.split("."):
        if model is None:
            return None
        meta = model._meta
        members = {relation.get_accessor_name(): relation for relation in meta.related_objects}
        for field in (*meta.fields, *meta.many_to_many):
            members[field.name] = members[field.attname] = field
        found = meta.pk if name == "pk" else members.get(name)
        model = found and found.related_model
    return found


def _with_ids(field: Any, stored: Any) -> Any:
    """A serializer's field, changed to an IdField or given one if it carries IDs."""
    relation = getattr(field, "child_relation", field)
    if isinstance(relation, serializers.PrimaryKeyRelatedField):
        target = getattr(relation.queryset, "model", stored and stored.related_model)
        if target and _holds_ids(target._meta.pk) and relation.pk_field is None:
            relation.pk_field = IdField()
    elif type(field) in (serializers.ReadOnlyField, serializers.IntegerField) and _holds_ids(
        stored
    ):
        return IdField(**{**field._kwargs, "read_only": field.read_only})
    return field


def _wrap_get_fields(serializer: Any) -> None:
    get_plain_fields = serializer.get_fields

    def get_fields(self: Any) -> Any:
        model = getattr(getattr(self, "Meta", None), "model", None)
        fields = get_plain_fields(self)
        for name, field in fields.items():
            fields[name] = _with_ids(field, _follow(model, field.source or name))
        return fields

    serializer.get_fields = get_fields


def send_ids_as_strings() -> None:
    """Reaches the keys and foreign keys of every serializer, whether built or declared."""
    serializers.ModelSerializer.serializer_field_mapping[ShardIdField] = IdField
    _wrap_get_fields(serializers.Serializer)
    _wrap_get_fields(serializers.ModelSerializer)
