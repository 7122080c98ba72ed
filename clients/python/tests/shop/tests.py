"""What `manage.py test` runs, in the test database that the project's migrations make."""

import json
from datetime import datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models.functions import Now
from django.http import JsonResponse
from django.test import TestCase
from rest_framework import renderers, serializers

import pg_shardid
from pg_shardid.django import JSONEncoder

from .models import Album, Note, Photo, User


def parts(id: int) -> pg_shardid.Parts:
    with connection.cursor() as cursor:
        cursor.execute("SELECT shardid.layout()::text")
        return pg_shardid.decode(id, cursor.fetchone()[0])


class PhotoSerializer(serializers.ModelSerializer):  # type: ignore[misc]
    class Meta:
        model = Photo
        fields = ("id", "pk", "owner", "owner_id", "albums", "caption")


class NoteSerializer(serializers.ModelSerializer):  # type: ignore[misc]
    photo = serializers.PrimaryKeyRelatedField(read_only=True)
    owner = serializers.ReadOnlyField(source="photo.owner.id")
    caption = serializers.ReadOnlyField(source="photo.caption")
    notes = serializers.PrimaryKeyRelatedField(source="photo.note_set", many=True, read_only=True)
    albums = serializers.PrimaryKeyRelatedField(source="photo.albums", many=True, read_only=True)
    author_id = serializers.BigIntegerField(coerce_to_string=False)

    class Meta:
        model = Note
        fields = ("id", "photo", "owner", "caption", "notes", "albums", "author_id")


class ChoiceSerializer(serializers.Serializer):  # type: ignore[misc]
    album = serializers.PrimaryKeyRelatedField(queryset=Album.objects.all())


class PlainSerializer(serializers.Serializer):  # type: ignore[misc]
    photo_id = serializers.IntegerField()
    nanoseconds = serializers.IntegerField()
    author = serializers.SlugRelatedField("id", read_only=True)
    summary = serializers.SerializerMethodField()

    def get_summary(self, note: Any) -> object:
        return {"authors": [note.author_id], "size": (3, 4)}


class NestingSerializer(serializers.Serializer):  # type: ignore[misc]
    note = PlainSerializer()
    ids = serializers.ListField(child=serializers.IntegerField())


class ShopTests(TestCase):
    def test_a_new_user_logs_in_and_the_admin_records_a_change(self) -> None:
        user = User.objects.create_superuser("ada", password="secret")
        self.assertEqual(parts(user.id).shard, 5)
        self.client.post("/admin/login/", {"username": "ada", "password": "secret"})
        self.client.post("/admin/auth/group/add/", {"name": "staff"})
        self.assertContains(self.client.get("/admin/"), "staff")

    def test_bulk_create_gives_each_object_its_own_key_from_the_columns_default(self) -> None:
        with connection.cursor() as cursor:
            default = "next_id((1 + random() * 3)::integer, shardid.layout())"
            cursor.execute(f"ALTER TABLE shop_photo ALTER id SET DEFAULT {default}")
        photos = Photo.objects.bulk_create(Photo(caption=str(n)) for n in range(5000))
        photos.append(Photo.objects.create(caption="one more"))
        stored = dict(Photo.objects.values_list("id", "caption"))
        self.assertEqual({photo.id: photo.caption for photo in photos}, stored)
        self.assertEqual({parts(p.id).shard for p in photos[-200:]}, {1, 2, 3, 4})

    def test_all_that_refers_to_a_key_has_64_bits(self) -> None:
        photo, album = Photo.objects.create(caption="sunrise"), Album.objects.create()
        photo.full_clean(exclude=["owner"])
        photo.albums.add(album)
        Note.objects.create(photo=photo, author=User.objects.create())
        self.assertEqual(Note.objects.get(photo__albums=album).photo, photo)

    def test_lookups_on_the_time_are_exact_and_use_the_key(self) -> None:
        photo = Photo.objects.create()
        Photo.objects.create(id=7)
        time, tick = parts(photo.id).created_at, timedelta(microseconds=1)
        assert isinstance(time, datetime)
        self.assertEqual(Photo.objects.get(id__time__gte=time), photo)
        self.assertEqual(
            list(Photo.objects.order_by("id").values_list("id__time")), [(None,), (time,)]
        )
        bounds: dict[str, tuple[Any, Any]] = {
            "gte": (time, time + tick),
            "gt": (time - tick, time),
            "lte": (time, time - tick),
            "lt": (time + tick, time),
            "range": ((time, time), (time + tick, Now() + timedelta(days=1))),
        }
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
        for lookup, (inside, outside) in bounds.items():
            found = Photo.objects.filter(**{f"id__time__{lookup}": inside})
            self.assertEqual(list(found), [photo], lookup)
            self.assertIn("Index Cond", found.explain())
            self.assertFalse(Photo.objects.filter(**{f"id__time__{lookup}": outside}), lookup)
        Note.objects.create(photo=photo)
        self.assertTrue(Note.objects.filter(photo__id__time__gt=Now() - timedelta(hours=1)))

    def test_rest_framework_sends_and_takes_keys_as_strings(self) -> None:
        owner, album = str(User.objects.create().id), str(Album.objects.create().id)
        sent = {"owner": owner, "albums": [album], "caption": "sunrise"}
        serializer = PhotoSerializer(data=sent)
        serializer.is_valid(raise_exception=True)
        id = str(serializer.save().id)
        self.assertEqual(serializer.data, {"id": id, "pk": id, "owner_id": owner, **sent})
        self.assertFalse(PhotoSerializer(data={**sent, "owner": "nobody"}).is_valid())
        self.assertIsNone(PhotoSerializer(Photo.objects.create()).data["owner"])

    def test_declared_fields_send_keys_as_strings(self) -> None:
        user, album = User.objects.create(), Album.objects.create()
        photo = Photo.objects.create(owner=user, caption="sunrise")
        photo.albums.add(album)
        sent = NoteSerializer(Note.objects.create(photo=photo, author=user)).data
        keys = {"photo": str(photo.id), "owner": str(user.id), "author_id": str(user.id)}
        rest = {"id": sent["id"], "notes": [sent["id"]], "caption": "sunrise"}
        self.assertEqual(sent, {**keys, **rest, "albums": [str(album.id)]})

    def test_methods_and_plain_serializers_send_keys_as_strings(self) -> None:
        user = User.objects.create(id=2**53 + 1)
        note = Note.objects.create(photo=Photo.objects.create(id=7), author=user)
        sent = NestingSerializer({"note": note, "ids": [user.id]}).data
        id = str(user.id)
        summary = {"authors": [id], "size": (3, 4)}
        fields = {"photo_id": "7", "nanoseconds": 2**60, "author": id, "summary": summary}
        self.assertEqual(sent, {"note": fields, "ids": [id]})
        sent.update(first=user.id, all=User.objects.values("id"))
        body = json.loads(renderers.JSONRenderer().render(sent))
        self.assertEqual((body["first"], body["all"]), (id, [{"id": id}]))
        self.assertEqual(body["note"]["nanoseconds"], 2**60)

    def test_the_encoder_sends_keys_as_strings_and_other_responses_stay(self) -> None:
        data = {"ids": [2**53 - 1, 2**53], "ok": True}
        sent = JsonResponse(data, JSONEncoder)
        self.assertEqual(sent.text, '{"ids": [9007199254740991, "9007199254740992"], "ok": true}')
        self.assertEqual(json.loads(JsonResponse(data).text), data)

    def test_a_number_that_may_be_rounded_finds_no_row(self) -> None:
        rounded = Album.objects.create(id=4063188714841446000).id
        Album.objects.create(id=2**53 - 1)
        for key, is_valid in (rounded, False), (str(rounded), True), (2**53 - 1, True):
            self.assertEqual(ChoiceSerializer(data={"album": key}).is_valid(), is_valid)
            self.assertEqual(NoteSerializer(data={"author_id": key}).is_valid(), is_valid)
            photo = PhotoSerializer(data={"albums": [key], "caption": "sunrise"})
            self.assertEqual(photo.is_valid(), is_valid)
        for lookup in "id", "id__gte", "id__lt", "owner", "albums":
            with self.assertRaisesMessage(ValueError, "rounded"):
                Photo.objects.filter(**{lookup: float(rounded)})
        self.assertEqual(Album.objects.filter(id__gte=float(2**53 - 1)).count(), 2)
