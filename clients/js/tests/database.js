// The tests use the installed package, and the server of the PG* variables: see `make test`.
import { randomUUID } from "node:crypto";
import pg from "pg";

/**
 * An empty database, which the programs that a test starts use too.
 * @param {import("node:test").TestContext} test
 */
export async function newDatabase(test) {
  const name = `app_${randomUUID().replaceAll("-", "")}`;
  const server = new pg.Pool();
  await server.query(`CREATE DATABASE ${name}`);
  await server.end();
  process.env.PGDATABASE = name;
  const pool = new pg.Pool();
  test.after(() => pool.end());
  return pool;
}
