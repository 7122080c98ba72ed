from django.core.management import BaseCommand

from photos.models import Photo


class Command(BaseCommand):
    help = "Inserts 5,000 photos, all but one in bulk, and looks their rows up by key."

    def handle(self, *args: str, **options: object) -> None:
        photos = [Photo.objects.create(body="number 0")]
        photos += Photo.objects.bulk_create(Photo(body=f"number {n}") for n in range(1, 5000))
        stored = Photo.objects.in_bulk([photo.id for photo in photos])
        own = sum(stored[photo.id].body == photo.body for photo in photos)
        self.stdout.write(f"photos: {own} of {len(photos)} keys select their own row")
