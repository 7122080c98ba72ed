from typing import TYPE_CHECKING

from django.db import models

if TYPE_CHECKING:
    BigIntegerField = models.BigIntegerField[int, int]
else:
    BigIntegerField = models.BigIntegerField


class ShardedIdField(BigIntegerField):
    """A key that stays None until it is saved.

    Django 5's bulk_create takes a key with a db_default for set, and does not read it back.
    """

    def get_default(self) -> None:
        return None

    def pre_save(self, model_instance: models.Model, add: bool) -> object:
        value = super().pre_save(model_instance, add)
        return self.db_default if value is None else value
