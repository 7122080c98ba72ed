// What the examples of TypeORM and Prisma share.

type Photo = { id: bigint | string; body: string };

export const newPhotos = Array.from({ length: 5000 }, (_, n) => ({ body: `number ${n}` }));

export function report(inserted: Photo[], stored: Photo[]): void {
  const bodies = new Map(stored.map(({ id, body }) => [id, body]));
  const own = inserted.filter(({ id, body }) => bodies.get(id) === body);
  console.log(`photos: ${own.length} of ${inserted.length} keys select their own row`);
}
