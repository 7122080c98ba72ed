-- Schema shardid is no member of the extension. That way the counters' sequences are dumped like
-- any others and outlive DROP EXTENSION, and a restore may create the schema first.
DO $$
BEGIN
    IF pg_catalog.to_regnamespace('shardid') IS NULL THEN
        CREATE SCHEMA shardid AUTHORIZATION @extowner@;
        ALTER EXTENSION pg_shardid DROP SCHEMA shardid;
        COMMENT ON SCHEMA shardid IS 'The counters of pg_shardid, and the functions that operate on them';

        -- all_shards goes with the extension, and a read-only transaction could not make this copy
        -- when it needs one. Where the schema was there before, so is the copy, or a restore brings it.
        CREATE SEQUENCE shardid.all_shards_copy;
        ALTER EXTENSION pg_shardid DROP SEQUENCE shardid.all_shards_copy;
        ALTER SEQUENCE shardid.all_shards_copy OWNER TO @extowner@;
        GRANT SELECT ON shardid.all_shards_copy TO PUBLIC;
        COMMENT ON SEQUENCE shardid.all_shards_copy IS 'The value of all_shards, kept where DROP EXTENSION leaves it';
    END IF;
END
$$;
GRANT USAGE ON SCHEMA shardid TO PUBLIC;

CREATE SEQUENCE shardid.all_shards;
COMMENT ON SEQUENCE shardid.all_shards IS
    'A Unix millisecond above every ID made by a counter that had no committed sequence of its own';
SELECT pg_catalog.pg_extension_config_dump('shardid.all_shards', '');

-- src/pg/fences.rs reads this table directly, by the position and type of its columns.
CREATE TABLE shardid.fences (
    shard_id   integer PRIMARY KEY CHECK (shard_id OPERATOR(pg_catalog.>=) 0),
    generation bigint  NOT NULL,
    fenced     boolean NOT NULL,
    ceiling_ms bigint
);
COMMENT ON TABLE shardid.fences IS 'The latest hand-off of each shard that was released or adopted here';
SELECT pg_catalog.pg_extension_config_dump('shardid.fences', '');

-- Anyone may dump them, and the owners may restore them.
GRANT SELECT ON shardid.all_shards, shardid.fences TO PUBLIC;
GRANT UPDATE ON shardid.all_shards TO @extowner@;
GRANT INSERT, UPDATE ON shardid.fences TO @extowner@;
DO $$
BEGIN
    EXECUTE (
        SELECT pg_catalog.format(
            'GRANT UPDATE ON shardid.all_shards TO %1$I; GRANT INSERT, UPDATE ON shardid.fences TO %1$I'::pg_catalog.text,
            pg_catalog.pg_get_userbyid(nspowner))
        FROM pg_catalog.pg_namespace
        WHERE oid OPERATOR(pg_catalog.=) pg_catalog.to_regnamespace('shardid')::pg_catalog.oid);
END
$$;
