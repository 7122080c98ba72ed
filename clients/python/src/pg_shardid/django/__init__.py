"""A primary key for Django, and its migration operations. Add this to INSTALLED_APPS."""

from django.db.models.signals import pre_migrate

from ._json import JSONEncoder
from ._plan import before_migrating
from .fields import ShardIdField
from .operations import Convert, Install, UseLayout

__all__ = ["Convert", "Install", "JSONEncoder", "ShardIdField", "UseLayout"]

# Old migrations import this, and need the same care, after the app has left INSTALLED_APPS.
pre_migrate.connect(before_migrating)
