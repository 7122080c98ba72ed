#!/usr/bin/env node
import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { install, type InstallOptions, installSql } from "./install.js";

const USAGE = `Usage: pg-shardid install [OPTIONS]   installs or updates, by DATABASE_URL, the PG* variables or .env
       pg-shardid sql [OPTIONS]       prints the SQL for that, for any migration tool

  --full         add conversions and partition upkeep
  --layout NAME  choose the database's layout`;

const namesDatabase = (): boolean => Boolean(process.env.DATABASE_URL || process.env.PGDATABASE);

async function connectAndInstall(options: InstallOptions): Promise<void> {
  // drizzle-kit reads that file too. Left to itself, pg would take the database that is named after the user.
  if (!namesDatabase() && existsSync(".env")) process.loadEnvFile?.();
  if (!namesDatabase()) throw new Error("Set DATABASE_URL or PGDATABASE, in the environment or in .env.");
  const { default: pg } = await import("pg").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Error('This needs the package pg. Add it, or run what "pg-shardid sql" prints in a migration.');
  });
  const client = new pg.Client({ connectionString: process.env.DATABASE_URL });
  await client.connect();
  await install(client, options).finally(() => client.end());
  console.log(`pg_shardid is installed in database ${client.database}.`);
}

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
    await connectAndInstall(values);
  } else {
    throw new Error(USAGE);
  }
}

main().catch((error: Error & { detail?: string; hint?: string }) => {
  // Node's error for a host that refuses on each of its addresses has no message.
  console.error(error.message ? [error.message, error.detail, error.hint].filter(Boolean).join("\n") : error);
  process.exitCode = 1;
});
