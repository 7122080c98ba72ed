-- What each edition's own files build on.

CREATE TYPE @extschema@.id_parts AS (created_at pg_catalog.timestamptz, shard_id integer, sequence integer);
COMMENT ON TYPE @extschema@.id_parts IS 'The fields of an ID';

-- A domain inherits the operators of bigint, and with them its indexes and joins.
CREATE DOMAIN @extschema@.otid AS bigint CONSTRAINT otid_not_negative CHECK (VALUE OPERATOR(pg_catalog.>=) 0::bigint);
COMMENT ON DOMAIN @extschema@.otid IS 'An offline threading ID: 41 bits of Unix milliseconds, then 22 random bits';

-- src/pg/fences.rs reads this table directly, by the position and type of its columns.
CREATE TABLE shardid.fences (
    shard_id   integer PRIMARY KEY CHECK (shard_id OPERATOR(pg_catalog.>=) 0),
    generation bigint  NOT NULL,
    fenced     boolean NOT NULL,
    ceiling_ms bigint
);
COMMENT ON TABLE shardid.fences IS 'The latest hand-off of each shard that was released or adopted here';
