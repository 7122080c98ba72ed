import { parseLayout } from "./layouts.js";
import bundle from "./sql.js";

/** A client or a pool of `pg`, or a PGlite. */
export interface Database {
  query(text: string): Promise<{ rows: unknown[] }>;
  /** PGlite runs several statements only through this. */
  exec?(text: string): Promise<unknown>;
}

export interface InstallOptions {
  /** Adds conversions and partition upkeep to the SQL edition. */
  full?: boolean;
  /** Becomes the database's layout. */
  layout?: string;
}

/** The SQL that `install` runs, for any migration tool. Run it in one transaction, with no parameters. */
export function installSql({ full = false, layout }: InstallOptions = {}): string {
  const statements = [...(full ? bundle.full : bundle.core)];
  if (layout !== undefined) {
    // No text that it accepts has a quote or a backslash.
    parseLayout(layout);
    statements.push(`SELECT shardid.use_layout('${layout}');\n`);
  }
  return statements.join("--> statement-breakpoint\n");
}

/**
 * Installs or updates pg_shardid: the native extension if the server has it, and else the SQL edition.
 * It is safe to call at every start.
 */
export async function install(db: Database, options: InstallOptions = {}): Promise<void> {
  // An update must not leave the conversions behind.
  const tools = await db.query("SELECT WHERE to_regproc('shardid.keep_partitions') IS NOT NULL");
  // Statements that are sent together share a connection and a transaction.
  const sql = installSql({ ...options, full: options.full || tools.rows.length > 0 });
  await (db.exec ? db.exec(sql) : db.query(sql));
}
