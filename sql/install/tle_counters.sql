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
        PERFORM shardid._set_privileges(), shardid._enable_triggers(), shardid._compile();
        EXECUTE current_setting('pg_shardid.revokes');
    END IF;
END $$;

-- Default privileges may have withheld EXECUTE. What an owner has revoked since stays revoked.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        SELECT objid FROM pg_depend JOIN pg_extension ON (refclassid, refobjid) = (pg_extension.tableoid, oid)
        WHERE extname = 'pg_shardid' AND classid = 'pg_proc'::regclass AND deptype = 'e'
          AND objid <> ALL (current_setting('pg_shardid.earlier_routines')::oid[])
          AND NOT has_function_privilege('public', objid, 'EXECUTE')
    LOOP
        EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO PUBLIC', routine);
    END LOOP;
END $$;
