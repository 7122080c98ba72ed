-- Schema shardid is no member of the extension. That way the counters' sequences are dumped like
-- any others and outlive DROP EXTENSION, and a restore may create the schema first.
DO $$
DECLARE
    owner name := (SELECT pg_get_userbyid(extowner) FROM pg_extension WHERE extname = 'pg_shardid');
BEGIN
    IF to_regnamespace('shardid') IS NULL THEN
        EXECUTE format('CREATE SCHEMA shardid AUTHORIZATION %I', owner);
        ALTER EXTENSION pg_shardid DROP SCHEMA shardid;
        COMMENT ON SCHEMA shardid IS 'The counters of pg_shardid, and the functions that operate on them';
    END IF;
END
$$;
GRANT USAGE ON SCHEMA shardid TO PUBLIC;

--- A Unix millisecond above every ID made by a counter that had no committed sequence of its own
CREATE SEQUENCE shardid.all_shards;

-- all_shards goes with the extension, so this copy is what outlives it and what a dump holds. A sequence that
-- pg_extension_config_dump names would stop pgcopydb.
--since 0.3.0
DO $$
BEGIN
    IF to_regclass('shardid.all_shards_copy') IS NULL THEN
        CREATE SEQUENCE shardid.all_shards_copy;
        ALTER EXTENSION pg_shardid DROP SEQUENCE shardid.all_shards_copy;
        EXECUTE format('ALTER SEQUENCE shardid.all_shards_copy OWNER TO %s',
                       (SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'shardid'));
        COMMENT ON SEQUENCE shardid.all_shards_copy IS 'The value of all_shards, kept where DROP EXTENSION leaves it';
    END IF;
END
$$;

-- Any recovery empties an unlogged table. src/pg/marker.rs reads this one by its size, and fills it again.
--- Empty from a crash or a promotion until the counters have been moved past the IDs that it may have lost
--since 0.3.0
CREATE UNLOGGED TABLE shardid.recovery_marker () USING heap;
INSERT INTO shardid.recovery_marker DEFAULT VALUES;
