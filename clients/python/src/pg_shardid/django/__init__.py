"""A primary key for Django, and its migration operations. Add this to INSTALLED_APPS."""

from .fields import ShardIdField
from .operations import Convert, Install, UseLayout

__all__ = ["Convert", "Install", "ShardIdField", "UseLayout"]
