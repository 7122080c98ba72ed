"""The key, and lookups on its time."""

from typing import TYPE_CHECKING, Any, cast

from django.apps import apps
from django.core import checks
from django.db import NotSupportedError, models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.sql.compiler import SQLCompiler

from .. import _sql
from .._layouts import Layout
from ._database import runner

if TYPE_CHECKING:
    BigAutoField = models.BigAutoField[int | str | None, int]
else:
    BigAutoField = models.BigAutoField

Sql = tuple[str, Any]


def may_be_rounded(number: float) -> bool:
    return abs(number) >= 2**53


def _refuse_rounded(value: object) -> None:
    if isinstance(value, float) and may_be_rounded(value):
        raise ValueError(f"The float {value} may be a rounded ID: keep IDs as int or str.")


class NextId(models.Expression):
    """The column's default. Only a change of the schema compiles it, since an INSERT has no key."""

    allowed_default = True

    def __init__(self, shard: int | None, layout: str | None) -> None:
        super().__init__(models.BigIntegerField())
        self.shard, self.layout = shard, layout

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Sql:
        if connection.vendor != "postgresql":
            raise NotSupportedError(f"ShardIdField needs PostgreSQL, not {connection.display_name}")
        return _sql.next_id(self.shard, self.layout or _sql.database_layout(runner(connection))), []


class ShardIdField(BigAutoField):
    """A primary key that the database fills with `next_id`. Foreign keys to it have 64 bits.

    With `shard=None`, each database's setting `shardid.shard_id` decides.
    The layout is the database's, unless one is named.
    """

    def __init__(
        self, *args: Any, shard: int | None = 0, layout: str | None = None, **kwargs: Any
    ) -> None:
        if layout is not None:
            Layout.parse(layout)
        self.shard, self.layout = shard, layout
        if "default" in kwargs or "db_default" in kwargs:
            raise TypeError("A ShardIdField has its own default: pass shard= and layout=.")
        kwargs = {"primary_key": True, "db_default": NextId(shard, layout), **kwargs}
        super().__init__(*args, **kwargs)

    def contribute_to_class(self, cls: Any, name: str, *args: Any, **kwargs: Any) -> None:
        # DEFAULT_AUTO_FIELD also reaches the record of migrations and every app's link tables,
        # which Django may create before pg_shardid is installed or has its layout.
        if cls._meta.auto_created or cls._meta.db_table == "django_migrations":
            cls.add_to_class(name, models.BigAutoField("ID", primary_key=True, auto_created=True))
        else:
            super().contribute_to_class(cls, name, *args, **kwargs)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        del kwargs["db_default"]
        kwargs["shard"] = self.shard
        if self.layout:
            kwargs["layout"] = self.layout
        return name, path.replace(__name__, "pg_shardid.django"), args, kwargs

    def get_internal_type(self) -> str:
        # As a BigAutoField it would be an identity column.
        return "BigIntegerField"

    def get_default(self) -> None:
        # Django leaves a key of None out of the INSERT, and reads it back, in bulk too.
        return None

    def get_prep_value(self, value: Any) -> Any:
        _refuse_rounded(value)
        return super().get_prep_value(value)

    def check(self, **kwargs: Any) -> list[checks.CheckMessage]:
        errors = super().check(**kwargs)
        if not apps.is_installed("pg_shardid.django"):
            message = "ShardIdField needs 'pg_shardid.django' in INSTALLED_APPS."
            errors.append(checks.Error(message, obj=self, id="pg_shardid.E001"))
        return errors


class ExactBound(models.lookups.IntegerFieldFloatRounding):
    """For the two lookups that turn a float into an int before the field sees it."""

    def get_prep_lookup(self) -> Any:
        _refuse_rounded(self.rhs)
        return super().get_prep_lookup()


@ShardIdField.register_lookup
class AtLeast(ExactBound, models.lookups.IntegerGreaterThanOrEqual):
    pass


@ShardIdField.register_lookup
class Below(ExactBound, models.lookups.IntegerLessThan):
    pass


@ShardIdField.register_lookup
class Time(models.Transform):
    """`id__time`: when the row was made. It is null for an old serial key."""

    lookup_name = "time"
    output_field = models.DateTimeField()

    def layout_argument(self) -> str:
        layout = cast(ShardIdField, self.lhs.output_field).layout
        return f", {_sql.literal(layout)}::id_layout" if layout else ""

    def as_sql(
        self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, *_: Any, **__: Any
    ) -> Sql:
        key, params = compiler.compile(self.lhs)
        return f"id_time({key}{self.layout_argument()})", tuple(params)


class During(models.Lookup):  # type: ignore[type-arg]  # only the stubs make it generic
    """A comparison of `id__time` as `id_during`, which uses the key's index in both editions."""

    # Its `since` and `until`. The range includes the first and not the second.
    bounds: str

    def as_sql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Sql:
        key, key_params = compiler.compile(self.lhs.lhs)
        times, params = self.process_rhs(compiler, connection)
        bounds = self.bounds.format(*([times] if isinstance(times, str) else times))
        return f"id_during({key}, {bounds}{self.lhs.layout_argument()})", (*key_params, *params)


AT = "({})::timestamptz"
AFTER = f"{AT} + interval '1 microsecond'"


@Time.register_lookup
class Since(During, models.lookups.GreaterThanOrEqual):  # type: ignore[type-arg]
    bounds = f"{AT}, 'infinity'::timestamptz"


@Time.register_lookup
class After(During, models.lookups.GreaterThan):  # type: ignore[type-arg]
    bounds = f"{AFTER}, 'infinity'::timestamptz"


@Time.register_lookup
class Before(During, models.lookups.LessThan):  # type: ignore[type-arg]
    bounds = f"'-infinity'::timestamptz, {AT}"


@Time.register_lookup
class Until(During, models.lookups.LessThanOrEqual):  # type: ignore[type-arg]
    bounds = f"'-infinity'::timestamptz, {AFTER}"


@Time.register_lookup
class Between(During, models.lookups.Range):  # type: ignore[type-arg]
    bounds = f"{AT}, {AFTER}"
