--- The fields of an ID
CREATE TYPE @extschema@.id_parts AS (created_at timestamptz, shard_id integer, sequence integer);

-- A domain inherits the operators of bigint, and with them its indexes and joins.
--- An offline threading ID: 41 bits of Unix milliseconds, then 22 random bits
CREATE DOMAIN @extschema@.otid AS bigint CONSTRAINT otid_not_negative CHECK (VALUE >= 0::bigint);

-- src/pg/fences.rs reads this table directly, by the position and type of its columns.
--- The latest hand-off of each shard that was released or adopted here
CREATE TABLE shardid.fences (
    shard_id   integer PRIMARY KEY CHECK (shard_id >= 0),
    generation bigint  NOT NULL,
    fenced     boolean NOT NULL,
    ceiling_ms bigint
);
