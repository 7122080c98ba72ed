"""Stock projects, with the app in `shop`."""

import re
import shutil
from pathlib import Path

import pytest
from conftest import Project

SETTINGS = """
import os
INSTALLED_APPS += ["pg_shardid.django", "shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}}
AUTH_USER_MODEL = "shop.User"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
"""
KEY = "id = ShardIdField(shard=5)"
SERIAL_KEY = "id = models.AutoField(primary_key=True)"
CHECK = "manage.py makemigrations --check --dry-run"


@pytest.fixture
def site(project: Project) -> Project:
    project.python("-m django startproject mysite .")
    shutil.copytree(Path(__file__).with_name("shop"), project.path / "shop")
    with (project.path / "mysite/settings.py").open("a") as settings:
        settings.write(SETTINGS)
    return project


def assert_works(site: Project) -> None:
    site.assert_has_the_edition_that_the_server_offers()
    assert "No changes detected" in site.python(CHECK)
    assert "Ran 9 tests" in site.python("manage.py test --noinput")


def test_a_new_project_needs_only_the_field(site: Project) -> None:
    field = "pg_shardid.django.ShardIdField"
    site.edit("mysite/settings.py", "django.db.models.AutoField", field)
    site.python("manage.py makemigrations shop")
    site.python("manage.py migrate")
    assert_works(site)

    site.edit("shop/models.py", "shard=5", "shard=6")
    site.python("manage.py makemigrations shop")
    site.python("manage.py migrate")
    assert site.rows("INSERT INTO shop_album DEFAULT VALUES RETURNING id_shard(id)") == [(6,)]
    assert site.rows("INSERT INTO shop_note DEFAULT VALUES RETURNING id > 2 ^ 60") == [(True,)]
    site.python("manage.py migrate shop 0001")
    assert site.rows("INSERT INTO shop_album DEFAULT VALUES RETURNING id_shard(id)") == [(5,)]

    site.edit("mysite/settings.py", '"pg_shardid.django", ', "")
    assert "pg_shardid.E001" in site.python("manage.py check", fails=True)


def test_the_default_names_the_layout_that_a_migration_chose(site: Project) -> None:
    site.edit("mysite/settings.py", "django.db.models.AutoField", "pg_shardid.django.ShardIdField")
    site.python("manage.py makemigrations shop")
    first = (
        "operations = [pg_shardid.django.Install(full=True), pg_shardid.django.UseLayout('js53'),"
    )
    site.edit("shop/migrations/0001*", "operations = [", first)
    site.python("manage.py migrate")
    assert site.rows("INSERT INTO shop_album DEFAULT VALUES RETURNING id < 2 ^ 53") == [(True,)]
    assert site.rows("SELECT count(*) > 0 FROM shardid.convert_plan('shop_note', 5)") == [(True,)]
    assert_works(site)


def test_a_new_database_takes_the_layout_that_all_keys_name(site: Project) -> None:
    site.edit("shop/models.py", "shard=5", "shard=5, layout='js53'")
    site.python("manage.py makemigrations shop")
    assert "Ran 9 tests" in site.python("manage.py test --noinput")


def test_the_setting_leaves_djangos_own_tables_plain(site: Project) -> None:
    site.edit("mysite/settings.py", "django.db.models.AutoField", "pg_shardid.django.ShardIdField")
    site.edit("mysite/settings.py", ', "shop"]', "]")
    site.edit("mysite/settings.py", 'AUTH_USER_MODEL = "shop.User"', "")
    site.python("manage.py migrate")
    assert site.rows("SELECT FROM pg_attrdef WHERE pg_get_expr(adbin, adrelid) ~ 'next_id'") == []


def test_a_default_that_would_refuse_every_insert_stops_the_migration(site: Project) -> None:
    site.python("manage.py makemigrations shop")
    site.python("manage.py migrate")
    site.edit("shop/models.py", "shard=5", "shard=5, layout='twitter'")
    site.python("manage.py makemigrations shop")
    assert "allow_layout('twitter')" in site.python("manage.py migrate", fails=True)
    site.rows("INSERT INTO shop_album DEFAULT VALUES RETURNING id")
    site.rows("SELECT shardid.allow_layout('twitter')")
    site.python("manage.py migrate")
    assert site.rows("SELECT count(*) FROM shardid.status WHERE kind <> 'otid'") == [(1,)]

    site.edit("shop/models.py", "shard=5", "shard=1024")
    site.python("manage.py makemigrations shop")
    assert "twitter has shards 0 to 1023" in site.python("manage.py migrate", fails=True)


def test_the_migration_that_django_writes_is_a_conversion(site: Project) -> None:
    site.edit("shop/models.py", KEY, "id = models.BigAutoField(primary_key=True)")
    site.python("manage.py makemigrations shop")
    site.python("manage.py migrate")
    site.db.execute("INSERT INTO shop_album VALUES (1), (9000000000000000000)")
    site.edit("shop/models.py", "id = models.BigAutoField(primary_key=True)", KEY)
    site.python("manage.py makemigrations shop")
    assert "future" in site.python("manage.py migrate", fails=True)
    site.db.execute("DELETE FROM shop_album WHERE id > 1")
    site.python("manage.py migrate")
    assert "not reversible" in site.python("manage.py migrate shop 0001", fails=True)
    assert site.rows("INSERT INTO shop_album DEFAULT VALUES RETURNING id_shard(id)") == [(5,)]


def test_the_way_back_to_a_sequence_is_refused_with_a_cure_that_works(site: Project) -> None:
    site.python("manage.py makemigrations shop")
    site.python("manage.py migrate")
    site.db.execute("INSERT INTO shop_album VALUES (1), (DEFAULT)")
    # The project leaves no trace of the package but in its first migration.
    site.edit("shop/models.py", KEY, "id = models.BigAutoField(primary_key=True)")
    site.edit("mysite/settings.py", '"pg_shardid.django", ', "")
    site.python("manage.py makemigrations shop")
    (migration,) = site.path.glob("shop/migrations/0002*")
    for model in "Album", "Photo", "User":
        refusal = site.python("manage.py migrate", fails=True)
        assert f"shop.{model}.id holds IDs" in refusal
        cure = f"[migrations.RunSQL({refusal[refusal.index('ALTER TABLE') :]!r})]"
        migration.write_text(
            migration.read_text() + "    for n, old in enumerate(operations):\n"
            f"        if getattr(old, 'model_name', '') == '{model.lower()}':\n"
            f"            operations[n] = migrations.SeparateDatabaseAndState({cure}, [old])\n"
        )
    site.python("manage.py migrate")
    step = "INSERT INTO shop_album DEFAULT VALUES RETURNING id - (SELECT max(id) FROM shop_album)"
    assert site.rows(step) == [(1,)]

    site.db.execute("DROP OWNED BY CURRENT_USER CASCADE")
    site.python("manage.py migrate")
    assert site.rows("INSERT INTO shop_album DEFAULT VALUES RETURNING id") == [(1,)]


def test_a_project_converts_its_own_app(site: Project) -> None:
    site.edit("shop/models.py", KEY, SERIAL_KEY)
    site.python("manage.py makemigrations shop")
    site.python("manage.py migrate")
    site.db.execute("""INSERT INTO shop_photo (caption) VALUES ('old');
                       CREATE VIEW captions AS SELECT id, owner_id, caption FROM shop_photo""")

    site.edit("shop/models.py", SERIAL_KEY, KEY)
    site.python("manage.py makemigrations shop")
    (migration,) = site.path.glob("shop/migrations/0002*")
    # The album keeps the AlterField, as it would for someone who never heard of Convert.
    convert = r"migrations.AlterField(\(\s*model_name='(photo|user)',)"
    migration.write_text(re.sub(convert, r"pg_shardid.django.Convert\1", migration.read_text()))
    site.edit("shop/migrations/0002*", "model_name='photo',", "model_name='photo', online=True,")
    assert "needs atomic = False" in site.python("manage.py migrate", fails=True)
    site.edit(
        "shop/migrations/0002*", "    dependencies =", "    atomic = False\n    dependencies ="
    )
    site.python("manage.py migrate")

    assert site.rows("SELECT id, caption FROM captions") == [(1, "old")]
    assert_works(site)
    assert "no issues" in site.python("manage.py check --database default")
    assert "not reversible" in site.python("manage.py migrate shop 0001", fails=True)

    site.edit("shop/models.py", KEY, SERIAL_KEY)
    report = site.python("manage.py check --database default", fails=True)
    assert re.findall(r"(\S+): \(pg_shardid.E002", report) == [
        f"shop.{model}.id" for model in ("Album", "Photo", "User")
    ]
