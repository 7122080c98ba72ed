// Runs on Drizzle 0.45, and with the packages of drizzle-1 on 1.0.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import * as orm from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { decode } from "pg-shardid";
import { install } from "pg-shardid/install";
import { newDatabase } from "./database.js";
import { albums, photos } from "./schema.js";

const defineRelations = Reflect.get(orm, "defineRelations");
/** @param {any} r */
const albumOfPhoto = (r) => ({ photos: { album: r.one.albums({ from: r.photos.albumId, to: r.albums.id }) } });

function push(schema = "tests/schema.js") {
  // An empty URL leaves the connection to the PG* variables.
  const command = `drizzle-kit push --dialect postgresql --schema ${schema} --url postgresql:// --force --verbose`;
  return execSync(command, { encoding: "utf8" });
}

for (const layout of ["instagram", "js53"]) {
  test(`push leaves schema shardid alone, and a second finds no change in ${layout}`, async (t) => {
    const pool = await newDatabase(t);
    await install(pool, { layout });
    const schema = `${layout}.js`;
    writeFileSync(schema, readFileSync("tests/schema.js", "utf8").replace("shard: 5", `shard: 5, layout: "${layout}"`));
    assert.doesNotMatch(push(schema), /DROP|CREATE SCHEMA/);
    assert.match(push(schema), /No changes detected/);
    assert.deepEqual((await pool.query("SELECT shardid.layout_of('albums')::text")).rows, [{ layout_of: layout }]);
    const { rows } = await pool.query("INSERT INTO albums DEFAULT VALUES RETURNING id");
    assert.equal(decode(rows[0].id, layout).shard, 5);
  });
}

test("IDs are exact strings, or else refused", async (t) => {
  const pool = await newDatabase(t);
  await install(pool);
  await pool.query(`CREATE TABLE albums (id bigint PRIMARY KEY DEFAULT next_id(5));
                    CREATE TABLE photos (LIKE albums INCLUDING ALL, album_id bigint, caption text)`);
  const db = drizzle({ client: pool });
  const [album] = await db.insert(albums).values({}).returning();
  assert.ok(album);
  const captions = Array.from({ length: 5000 }, (_, n) => ({ albumId: album.id, caption: String(n) }));
  const inserted = await db.insert(photos).values(captions).returning();
  const { rows } = await pool.query(
    'SELECT id::text, album_id::text AS "albumId", caption FROM photos ORDER BY photos.id',
  );
  assert.equal(JSON.stringify(inserted), JSON.stringify(rows));
  const rounded = JSON.parse(album.id);
  await assert.rejects(async () => await db.select().from(albums).where(orm.eq(albums.id, rounded)), /no exact ID/);

  if (defineRelations) {
    /** @type {any} */
    const config = { client: pool, relations: defineRelations({ albums, photos }, albumOfPhoto) };
    const nested = await Reflect.get(drizzle(config).query, "photos").findFirst({ with: { album: true } });
    assert.deepEqual(nested.album, album);
  } else {
    const links = orm.relations(photos, ({ one }) => ({
      album: one(albums, { fields: [photos.albumId], references: [albums.id] }),
    }));
    const { query } = drizzle({ client: pool, schema: { albums, photos, links } });
    await assert.rejects(query.photos.findFirst({ with: { album: true } }), /arrived as a rounded number/);
    const cured = await query.photos.findFirst({
      with: { album: { columns: {}, extras: ({ id }) => ({ id: orm.sql`${id}::text`.as("id") }) } },
    });
    assert.deepEqual(cured?.album, album);
  }
});

const onSqlEdition = { skip: process.env.SHARDID_EDITION !== "sql" };

test("after schema shardid is lost, installing again starts above the stored IDs", onSqlEdition, async (t) => {
  const pool = await newDatabase(t);
  await install(pool);
  push();
  await pool.query("INSERT INTO albums VALUES (id_make(now() + interval '30 min', 5, 0))");
  if (defineRelations) {
    writeFileSync("careless.js", readFileSync("tests/schema.js", "utf8").replace("export const ids", "const ids"));
    const consent = [
      { type: "confirm_data_loss", kind: "table", entity: ["shardid", "recovery_marker"] },
      { type: "confirm_data_loss", kind: "schema", entity: ["shardid"] },
    ];
    // It drops the tables and sequences, and then fails on the functions.
    assert.throws(() => push(`careless.js --hints '${JSON.stringify(consent)}'`));
    await assert.rejects(pool.query("SELECT next_id(5)"));
  } else {
    await pool.query("DROP SCHEMA shardid CASCADE");
  }
  await install(pool);
  const { rows } = await pool.query(
    "INSERT INTO albums DEFAULT VALUES RETURNING id > (SELECT max(id) FROM albums) AS above",
  );
  assert.deepEqual(rows, [{ above: true }]);
});
