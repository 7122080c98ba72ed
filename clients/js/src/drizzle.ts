import { sql } from "drizzle-orm";
import { customType, pgSchema } from "drizzle-orm/pg-core";
import { exact, type Id, OUT_OF_RANGE, ShardIdError } from "./input.js";
import { parseLayout } from "./layouts.js";

export interface ShardIdOptions {
  /** By default 0. With null, each database's setting `shardid.shard_id` decides. */
  shard?: number | null;
  /** The database's layout, if that is not `instagram`. */
  layout?: string;
}

const idType = {
  dataType: () => "bigint",
  // From Drizzle 1.0, this keeps the rows of `with` exact.
  codec: "bigint:string" as const,
  toDriver: (id: string) => String(exact(id)),
  fromDriver(id: Id): string {
    if (typeof id !== "number" || Number.isSafeInteger(id)) return String(id);
    throw new ShardIdError(
      `the ID ${id} arrived as a rounded number. Before Drizzle 1.0, the rows of "with" do: use a join, or in "with" ` +
        'leave the ID out of "columns" and add it to "extras" with a cast to text',
      OUT_OF_RANGE,
    );
  },
};
const idColumn = customType<{ data: string; driverData: Id }>(idType);

/** As PostgreSQL prints it, or each `push` would set it again. */
function nextId({ shard = 0, layout = "instagram" }: ShardIdOptions): string {
  const shards = 2 ** parseLayout(layout).shardBits;
  if (shard !== null && !(Number.isInteger(shard) && shard >= 0 && shard < shards)) {
    throw new ShardIdError(`shard ${shard} is out of range: this layout has shards 0 to ${shards - 1}`);
  }
  const first = shard === null ? "shardid.current_shard()" : `(${shard})::bigint`;
  return layout === "instagram" ? `next_id(${first})` : `next_id(${first}, ('${layout}'::text)::id_layout)`;
}

/**
 * Makes columns whose IDs are strings. **Export the result from your schema file**: from Drizzle 1.0,
 * that tells `push` to leave schema `shardid` alone.
 */
export function shardIds(options: ShardIdOptions = {}) {
  const generator = sql.raw(nextId(options));
  const columns = {
    /** A primary key that the database fills. */
    key: (name = "") => idColumn(name).primaryKey().default(generator),
    /** Any other column that holds IDs, such as a foreign key. */
    column: (name = "") => idColumn(name),
  };
  // Earlier releases have no `existing`, and push only to schema public.
  const schema = pgSchema("shardid") as { existing?: () => object };
  return Object.assign(schema.existing?.() ?? {}, columns) as typeof columns;
}
