import { drizzle } from "drizzle-orm/node-postgres";
import { newPhotos, report } from "../photos.js";
import { photos } from "./schema.js";

const db = drizzle({ connection: {} });
const inserted = await db.insert(photos).values(newPhotos).returning();
report(inserted, await db.select().from(photos));
await db.$client.end();
