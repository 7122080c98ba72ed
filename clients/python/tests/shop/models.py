from django.contrib.auth.models import AbstractUser
from django.db import models

from pg_shardid.django import ShardIdField


class User(AbstractUser):
    id = ShardIdField(shard=5)


class Album(models.Model):
    id = ShardIdField(shard=5)


class Photo(models.Model):
    id = ShardIdField(shard=5)
    owner = models.ForeignKey(User, models.CASCADE, null=True)
    caption = models.TextField()
    albums = models.ManyToManyField(Album, blank=True)


class Note(models.Model):
    nanoseconds = models.BigIntegerField(db_default=2**60)
    photo = models.ForeignKey(Photo, models.CASCADE, null=True, db_constraint=False)
    author = models.ForeignKey(User, models.DO_NOTHING, null=True, db_constraint=False)
