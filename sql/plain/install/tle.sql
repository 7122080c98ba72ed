-- pg_shardid @version@, the SQL edition, for pg_tle. Run it as a member of pgtle_admin, in a database that has
-- the extension pg_tle. CREATE EXTENSION pg_shardid then works in that database.
-- This registers a first installation only. A later release must add pgtle.install_update_path from this one.
SELECT pgtle.install_extension('pg_shardid', '@version@', '64-bit, time-ordered, sharded IDs', $_pg_tle_$
-- Schema shardid and the counters are no members of the extension. That way they are dumped like any
-- others and outlive DROP EXTENSION, and a restore may create the schema first.
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL check_function_bodies = off;
DO $$
BEGIN
    PERFORM set_config('pg_shardid.new_schema', (to_regnamespace('shardid') IS NULL)::text, true);
    IF to_regnamespace('shardid') IS NULL THEN
        CREATE SCHEMA shardid;
        ALTER EXTENSION pg_shardid DROP SCHEMA shardid;
        COMMENT ON SCHEMA shardid IS 'The counters of pg_shardid, and the functions that operate on them';
    END IF;
END $$;

@statements@

SELECT pg_extension_config_dump('shardid.fences', '');
SELECT pg_extension_config_dump('shardid.settings', '');
SELECT pg_extension_config_dump('shardid.all_shards', '');

-- Where the schema was there before, so are the counters, or a restore is about to bring them.
DO $$
BEGIN
    IF current_setting('pg_shardid.new_schema')::boolean THEN
        PERFORM shardid.setup();
        ALTER EXTENSION pg_shardid DROP SEQUENCE shardid.all_shards_copy;
        FOR counter IN 0 .. 64 LOOP
            EXECUTE format('ALTER EXTENSION pg_shardid DROP SEQUENCE %s', shardid._counter_name(counter));
        END LOOP;
    ELSE
        PERFORM shardid._set_privileges();
    END IF;
END $$;
$_pg_tle_$);
