from django.contrib.postgres.operations import CreateExtension
from django.db import migrations, models

from photos.fields import ShardedIdField


class Migration(migrations.Migration):
    initial = True

    operations = (
        CreateExtension("pg_shardid"),
        migrations.CreateModel(
            name="Photo",
            fields=[
                (
                    "id",
                    ShardedIdField(
                        db_default=models.Func(5, function="next_id"),
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("body", models.TextField()),
            ],
        ),
    )
