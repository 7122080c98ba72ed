import { newPhotos, report } from "../photos.js";
import source, { Photo } from "./schema.js";

await source.initialize();
const { upQueries } = await source.driver.createSchemaBuilder().log();
console.log(`statements to migrate: ${upQueries.length}`);
await source.synchronize();

const photos = source.getRepository(Photo);
const inserted = await photos.save(photos.create(newPhotos));
report(inserted, await photos.find());
await source.destroy();
