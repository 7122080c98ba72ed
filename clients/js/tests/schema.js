import { pgTable, text } from "drizzle-orm/pg-core";
import { shardIds } from "pg-shardid/drizzle";

export const ids = shardIds({ shard: 5 });

export const albums = pgTable("albums", { id: ids.key() });

export const photos = pgTable("photos", {
  id: ids.key(),
  albumId: ids.column("album_id").references(() => albums.id),
  caption: text(),
});
