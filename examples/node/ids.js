// Counts the IDs that come through JSON unchanged, for each way of sending them.
import pg from "pg";
import { makeOtid } from "./otid.js";

const client = new pg.Client();
await client.connect();
await client.query("CREATE EXTENSION IF NOT EXISTS pg_shardid");

/**
 * @param {string} label
 * @param {string} layout
 * @param {(row: {id: string, json: {id: string}}) => string | number} toJson
 */
async function sendThroughJson(label, layout, toJson) {
  const { rows } = await client.query(
    `SELECT id, id_json(id, $2) AS json
     FROM (SELECT next_id($1, $2) AS id FROM generate_series(1, 1000)) AS ids`,
    [5, layout],
  );
  const received = JSON.parse(JSON.stringify(rows.map(toJson)));
  const unchanged = rows.filter((row, n) => String(received[n]) === row.id);
  console.log(`${label}: ${unchanged.length} of ${rows.length} unchanged`);
}

await sendThroughJson("strings", "instagram", (row) => row.id);
await sendThroughJson("id_json", "instagram", (row) => row.json.id);
await sendThroughJson("js53 numbers", "js53", (row) => Number(row.id));
await sendThroughJson("instagram numbers", "instagram", (row) => Number(row.id));

const untyped = await client.query("SELECT id_shard(next_id($1)) AS shard", [1341]);
console.log(`next_id($1): shard ${untyped.rows[0].shard}`);

const now = new Date();
const decoded = await client.query("SELECT otid_time($1) AS time", [makeOtid(now)]);
console.log(`otid_time: ${decoded.rows[0].time.getTime() - now.getTime()} ms from the client's`);

// Without the cast, pg does not know the array's type and returns it as one string.
const arrays = await client.query("SELECT ARRAY['1', '2']::otid[] AS plain, ARRAY['1', '2']::otid[]::bigint[] AS cast");
console.log(`otid[]: ${JSON.stringify(arrays.rows[0])}`);

await client.end();
