import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { PGlite } from "@electric-sql/pglite";
import { decode } from "pg-shardid";
import { install } from "pg-shardid/install";
import { newDatabase } from "./database.js";

const COMMAND = "node_modules/.bin/pg-shardid";

test("processes that start together install the edition that the server offers", async (t) => {
  const pool = await newDatabase(t);
  await Promise.all([install(pool), install(pool), install(pool)]);
  const { rows } = await pool.query("SELECT next_id(5) AS id");
  assert.equal(decode(rows[0].id).shard, 5);
  const native = await pool.query("SELECT FROM pg_extension WHERE extname = 'pg_shardid'");
  assert.equal(native.rowCount ? "native" : "sql", process.env.SHARDID_EDITION);

  await install(pool, { full: true });
  await install(pool);
  await pool.query("CREATE TABLE posts (id serial PRIMARY KEY); SELECT shardid.convert('posts', 5)");
});

test("the command installs, and prints statements that a tool may run one by one", async (t) => {
  const printed = await newDatabase(t);
  const sql = execFileSync(COMMAND, ["sql", "--layout", "js53"], { encoding: "utf8" });
  const client = await printed.connect();
  for (const statement of ["BEGIN", ...sql.split("--> statement-breakpoint"), "COMMIT"]) await client.query(statement);
  client.release();

  const installed = await newDatabase(t);
  execFileSync(COMMAND, ["install", "--layout", "js53"]);
  for (const pool of [printed, installed]) {
    assert.deepEqual((await pool.query("SELECT id_shard(next_id(5, 'js53'))")).rows, [{ id_shard: 5 }]);
  }
  for (const words of ["", "remove", "sql --layout ');--", "sql --ful"]) {
    const { status, stdout } = spawnSync(COMMAND, words.split(" "), { encoding: "utf8" });
    assert.deepEqual([status, stdout], [1, ""]);
  }
});

test("the command finds the database in .env, and guesses none", async (t) => {
  const pool = await newDatabase(t);
  const { PGDATABASE, ...env } = process.env;
  assert.match(spawnSync(COMMAND, ["install"], { env, encoding: "utf8" }).stderr, /Set DATABASE_URL/);
  writeFileSync(".env", `DATABASE_URL=postgresql:///${PGDATABASE}`);
  assert.match(execFileSync(COMMAND, ["install"], { env, encoding: "utf8" }), new RegExp(`database ${PGDATABASE}`));
  await pool.query("SELECT next_id(5)");
});

test("without pg, the command names the cure", () => {
  cpSync("node_modules/pg-shardid", "alone", { recursive: true });
  // This hides the pg that the tests use.
  mkdirSync("alone/node_modules/pg", { recursive: true });
  const { stderr } = spawnSync("node", ["alone/dist/cli.js", "install"], { encoding: "utf8" });
  assert.match(stderr, /needs the package pg/);
});

test("PGlite takes the SQL edition", { skip: process.env.SHARDID_EDITION !== "sql" }, async (t) => {
  const db = new PGlite();
  t.after(() => db.close());
  await install(db);
  await install(db, { full: true });
  const { rows } = await db.query("SELECT count(DISTINCT next_id(5))::integer FROM generate_series(1, 5000)");
  assert.deepEqual(rows, [{ count: 5000 }]);
});
