-- Schema shardid and the counters are no members of the extension. That way they are dumped like any others and
-- outlive DROP EXTENSION, and a restore may create the schema first.
DO $$
BEGIN
    PERFORM set_config('pg_shardid.new_schema', (to_regnamespace('shardid') IS NULL)::text, true);
    PERFORM set_config('pg_shardid.earlier_routines', ARRAY(
        SELECT objid FROM pg_depend JOIN pg_extension ON (refclassid, refobjid) = (pg_extension.tableoid, oid)
        WHERE extname = 'pg_shardid' AND classid = 'pg_proc'::regclass)::text, true);
    IF to_regnamespace('shardid') IS NULL THEN
        CREATE SCHEMA shardid;
        ALTER EXTENSION pg_shardid DROP SCHEMA shardid;
        COMMENT ON SCHEMA shardid IS 'The counters of pg_shardid, and the functions that operate on them';
    END IF;
END $$;
