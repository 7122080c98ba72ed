#!/usr/bin/env node
import { parseArgs } from "node:util";
import { install, installSql } from "./install.js";

const USAGE = `Usage: pg-shardid install [OPTIONS]   installs or updates, by DATABASE_URL or the PG* variables
       pg-shardid sql [OPTIONS]       prints the SQL for that, for any migration tool

  --full         add conversions and partition upkeep
  --layout NAME  choose the database's layout`;

async function main(): Promise<void> {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: { full: { type: "boolean" }, layout: { type: "string" }, help: { type: "boolean", short: "h" } },
  });
  const command = positionals.join(" ");
  if (values.help) {
    console.log(USAGE);
  } else if (command === "sql") {
    process.stdout.write(installSql(values));
  } else if (command === "install") {
    const { default: pg } = await import("pg");
    const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
    await install(pool, values).finally(() => pool.end());
    console.log("pg_shardid is installed.");
  } else {
    throw new Error(USAGE);
  }
}

main().catch((error: Error & { detail?: string; hint?: string }) => {
  // Node's error for a host that refuses on each of its addresses has no message.
  console.error(error.message ? [error.message, error.detail, error.hint].filter(Boolean).join("\n") : error);
  process.exitCode = 1;
});
