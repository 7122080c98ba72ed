import os

INSTALLED_APPS = ["photos"]
# The driver takes the rest of the connection from the other PG* variables.
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}
}
