-- The triggers are made anew, and the counters no longer have comments.
DROP TRIGGER IF EXISTS compile ON shardid.fences;
DROP TRIGGER IF EXISTS compile_row ON shardid.fences;
DROP TRIGGER IF EXISTS compile ON shardid.settings;
DO $$
DECLARE
    sequence regclass;
BEGIN
    FOR sequence IN
        SELECT oid FROM pg_class
        WHERE relnamespace = 'shardid'::regnamespace AND relname::text ~ '^(ticks_|all_shards_copy$)' AND relkind = 'S'
    LOOP
        EXECUTE format('COMMENT ON SEQUENCE %s IS NULL', sequence);
    END LOOP;
END $$;
