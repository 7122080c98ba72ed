from django.db import models

from photos.fields import ShardedIdField


class Photo(models.Model):
    id = ShardedIdField(
        primary_key=True, editable=False, db_default=models.Func(5, function="next_id")
    )
    body = models.TextField()
