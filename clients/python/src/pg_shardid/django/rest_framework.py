"""Django REST framework sends IDs as strings, since JavaScript rounds numbers of their size."""

from functools import lru_cache
from typing import Any

from django.db import models
from rest_framework import renderers, serializers
from rest_framework.utils import encoders

from ._json import Exact, NoId, exact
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


class JSONEncoder(Exact, encoders.JSONEncoder):  # type: ignore[misc]
    """For what a view, or a serializer's own `to_representation`, adds to a response."""


# The framework has had BigIntegerField since 3.17.
_UNTYPED_OR_INTEGER = (
    serializers.ReadOnlyField,
    serializers.IntegerField,
    getattr(serializers, "BigIntegerField", None),
)


def _holds_ids(field: object) -> bool:
    while isinstance(field, models.ForeignKey):
        field = field.target_field
    return isinstance(field, ShardIdField)


@lru_cache(maxsize=4096)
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
    elif type(field) in _UNTYPED_OR_INTEGER and _holds_ids(stored):
        options = {**field._kwargs, "read_only": field.read_only}
        options.pop("coerce_to_string", None)
        return IdField(**options)
    return field


def _model_of(serializer: Any) -> Any:
    return getattr(getattr(serializer, "Meta", None), "model", None)


def _wrap_get_fields(serializer: Any) -> None:
    get_plain_fields = serializer.get_fields

    def get_fields(self: Any) -> Any:
        model, fields = _model_of(self), get_plain_fields(self)
        for name, field in fields.items():
            fields[name] = _with_ids(field, _follow(model, field.source or name))
        return fields

    serializer.get_fields = get_fields


def _sent(field: Any, model: Any, value: Any) -> Any:
    """Where no column says whether a value is an ID, as with a method, its size decides."""
    stored = _follow(model, field.source)
    if _holds_ids(stored) and type(value) is int:
        return str(value)
    return exact(value, NoId if stored and not stored.is_relation else str)


def _wrap_to_representation(serializer: Any) -> None:
    to_plain = serializer.to_representation

    def to_representation(self: Any, instance: Any) -> Any:
        data = to_plain(self, instance)
        model = instance._meta.model if isinstance(instance, models.Model) else _model_of(self)
        for field in self._readable_fields:
            if field.field_name in data and not isinstance(field, serializers.BaseSerializer):
                data[field.field_name] = _sent(field, model, data[field.field_name])
        return data

    serializer.to_representation = to_representation


def send_ids_as_strings() -> None:
    """Reaches every serializer, whether its fields are built or declared, and every response."""
    serializers.ModelSerializer.serializer_field_mapping[ShardIdField] = IdField
    _wrap_get_fields(serializers.Serializer)
    _wrap_get_fields(serializers.ModelSerializer)
    _wrap_to_representation(serializers.Serializer)
    if renderers.JSONRenderer.encoder_class is encoders.JSONEncoder:
        renderers.JSONRenderer.encoder_class = JSONEncoder
