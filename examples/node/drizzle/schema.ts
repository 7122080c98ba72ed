import { sql } from "drizzle-orm";
import { bigint, pgTable, text } from "drizzle-orm/pg-core";

export const photos = pgTable("photos", {
  id: bigint({ mode: "bigint" }).primaryKey().default(sql`next_id((5)::bigint)`),
  body: text().notNull(),
});
