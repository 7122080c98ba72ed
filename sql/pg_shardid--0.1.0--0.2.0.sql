-- Brings a database of 0.1.0 to what a fresh 0.2.0 has.

-- Converting.

CREATE FUNCTION shardid._shard_if_set() RETURNS pg_catalog.int8
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid.current_shard();
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;
COMMENT ON FUNCTION shardid._shard_if_set IS 'The shard of next_id(), or null while there is none';

CREATE OR REPLACE FUNCTION shardid._convert_plan(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name,
    layout @extschema@.id_layout,
    path pg_catalog.text
) RETURNS TABLE (
    step pg_catalog.int4,
    statement pg_catalog.text,
    lock pg_catalog.text,
    relations pg_catalog.regclass[],
    rewrites pg_catalog.bool,
    scans pg_catalog.bool
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard bigint := coalesce(shard_id, shardid._shard_if_set());
    key name;
    key_type regtype;
    highest bigint;
    overtake text;
    new_default text := shardid._next_id_call(shard_id, layout);
    present_id bigint;
BEGIN
    IF layout IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'layout must not be null', HINT = 'Leave it out for the default layout.';
    END IF;
    present_id := @extschema@.id_make(clock_timestamp(), coalesce(shard, 0), 0::bigint, layout);
    PERFORM shardid._check_convertible(tbl);
    key := shardid._key_column(tbl, column_name);
    PERFORM shardid._check_widening(tbl, key);
    highest := shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', key, tbl), path);
    overtake := shardid._overtake(tbl, highest, shard, layout);
    IF NOT EXISTS (SELECT FROM shardid._alterations(tbl, key, new_default)) THEN
        RETURN;
    END IF;
    PERFORM shardid._check_accepts(tbl, key, greatest(present_id, highest), path);
    PERFORM shardid._warn_of_neighbours(tbl, key, greatest(present_id, highest), path);
    IF shard IS NULL THEN
        RAISE WARNING 'shardid.shard_id is not set'
            USING HINT = format('Inserts into %s will fail in sessions that do not have it.', tbl);
    END IF;
    SELECT CASE WHEN shardid._base_type(atttypid) = 'int8'::regtype THEN atttypid ELSE 'int8'::regtype END INTO key_type
    FROM pg_attribute WHERE attrelid = tbl AND attname = key;

    RETURN QUERY
    SELECT row_number() OVER (ORDER BY phase, position)::int, s.statement, s.lock, s.relations, s.rewrites, s.scans FROM (
        -- The highest key is read under this lock.
        SELECT 1, 1::bigint, format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl), 'ACCESS EXCLUSIVE',
               ARRAY(SELECT shardid._table_tree(tbl)), false, NOT shardid._is_indexed(tbl, key)
        UNION ALL
        SELECT 2, 1, overtake, NULL, '{}', false, false WHERE overtake IS NOT NULL
        UNION ALL
        -- Taking one ID shows that this server may issue for the shard and that the column's domain
        -- allows it. It also leaves the counter above the old keys, whatever the clock does next.
        SELECT 3, 1, format('SELECT %s::%s', new_default, key_type), NULL, '{}', false, false WHERE shard IS NOT NULL
        UNION ALL
        SELECT 4, a.ordinality, a.statement, a.lock, a.relations, a.rewrites, a.rewrites
        FROM shardid._alterations(tbl, key, new_default) WITH ORDINALITY a
    ) s (phase, position, statement, lock, relations, rewrites, scans)
    ORDER BY 1;
END $$;
