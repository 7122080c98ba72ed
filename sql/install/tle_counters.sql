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
    END IF;
END $$;
