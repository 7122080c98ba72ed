-- An old key's time is now null. This rebuilds the indexes that hold such times, and stops at a generated column or a
-- partition key, which only the table's own code could recompute.
DO $$
DECLARE
    callers_security CONSTANT text := current_setting('row_security');
    result shardid._definition;
    small text;
    has_old_keys boolean;
    obstacles text[];
BEGIN
    SET LOCAL row_security = off;
    FOR result IN
        SELECT * FROM shardid._stored_results('{"id_time": 3, "id_decode": 3, "id_json": 3}')
        WHERE kind IN ('index', 'generated column', 'partition key')
    LOOP
        -- Of the integer columns that it passes to a function, whether any holds a number that could be an old key.
        SELECT string_agg(format('%I BETWEEN 0 AND 1099511627775', attname), ' OR ') INTO small
        FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        WHERE attrelid = result.tbl::oid AND attnum > 0
          AND typoutput::oid IN ('int2out'::regproc::oid, 'int4out'::regproc::oid, 'int8out'::regproc::oid)
          AND EXISTS (SELECT FROM regexp_matches(result.source, '[^ (][(]([^)]*)', 'g') AS arguments
                      WHERE strpos(arguments[1], quote_ident(attname)) > 0);
        EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %s)', result.tbl, coalesce(small, 'false'))
        INTO has_old_keys;

        IF has_old_keys AND result.kind = 'index' THEN
            EXECUTE format('REINDEX INDEX %s', result.object::regclass);
        ELSIF has_old_keys THEN
            obstacles := obstacles || format('The %s holds times of old keys.', result.name);
        END IF;
    END LOOP;
    IF obstacles IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot update pg_shardid while the times of old keys are stored',
            DETAIL = array_to_string(obstacles, E'\n'),
            HINT = 'Drop such a column, and add it again after the update. Detach the partitions that hold old keys, '
                   'and afterwards put their rows in a default partition.';
    END IF;
    PERFORM set_config('row_security', callers_security, true);
END $$;
