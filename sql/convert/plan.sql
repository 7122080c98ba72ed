-- The checks and the plan for any number of keys. All of the converting runs with the caller's rights,
-- and under a search_path that makes every name print quoted and qualified. Only what can reach the
-- caller's own functions (index expressions, checks, event triggers) runs with the caller's path as well.
-- A function that is called for each table or column is in PL/pgSQL, which keeps its plans between calls.

-- Whether indexes give a column's highest value.
CREATE FUNCTION shardid._is_indexed(tbl regclass, key name) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(bool_and(EXISTS (
        SELECT FROM pg_index i
        WHERE i.indrelid = c.oid AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL
          AND pg_index_column_has_property(i.indexrelid, 1, 'orderable'))), true)
    FROM shardid._table_tree(tbl) member
    JOIN pg_class c ON c.oid = member AND c.relkind <> 'p'
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = key
$$;

-- Makes every check of a conversion, and gives the layout and the default of each key that has something left to
-- change. `caller` is the function to name when a risk stops it. With null, the risks are only warnings.
CREATE FUNCTION shardid._prepare_keys(job shardid._conversion, caller text)
RETURNS TABLE (tbl regclass, key name, layout @extschema@.id_layout, new_default text, overtake text, probe text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard CONSTANT bigint := coalesce(job.shard_id, shardid._shard_if_set());
    subject CONSTANT text := coalesce('schema ' || job.whole, job.keys[1].relation::text);
    widens_also CONSTANT boolean := shardid._narrow_columns(job.also) <> '{}';
    highest bigint;
    first_id bigint;
    pending shardid._column[];
BEGIN
    PERFORM shardid._present_id(shard, job.layout) WHERE job.layout IS NOT NULL;
    PERFORM shardid._check_convertible(relation) FROM unnest(job.keys);
    PERFORM shardid._check_widening('the keys of ' || subject, shardid._narrow_columns(job.keys || job.also));
    PERFORM shardid._check_identities(subject, job.keys);

    FOR tbl, key, layout IN SELECT * FROM shardid._key_layouts(job.keys, job.layout) LOOP
        highest := shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', key, tbl), job.path);
        layout := coalesce(layout, shardid._infer_layout(tbl, highest));
        first_id := greatest(shardid._present_id(shard, layout), highest);
        overtake := shardid._overtake(tbl, highest, shard, layout);
        new_default := shardid._next_id_call(job.shard_id, layout);
        CONTINUE WHEN NOT widens_also AND NOT EXISTS (SELECT FROM shardid._default_steps(tbl, key, new_default))
                  AND shardid._narrow_columns(ARRAY[(tbl, key)::shardid._column]) = '{}';

        PERFORM shardid._check_accepts(tbl, key, first_id, job.path);
        -- Taking one ID shows that this server may issue for the shard and that the column's domain
        -- allows it. It also leaves the counter above the old keys, whatever the clock does next.
        probe := (SELECT format('SELECT %s::%s', new_default,
                                CASE WHEN shardid._is_narrow(atttypid) THEN 'int8'::regtype ELSE atttypid::regtype END)
                  FROM pg_attribute WHERE attrelid = tbl AND attname = key AND shard IS NOT NULL);
        pending := array_append(pending, (tbl, key)::shardid._column);
        RETURN NEXT;
    END LOOP;

    IF pending IS NOT NULL THEN
        job.keys := pending;
        PERFORM shardid._check_risks(job, caller, subject);
        IF shard IS NULL THEN
            RAISE WARNING 'shardid.shard_id is not set'
                USING HINT = format('Inserts into %s will fail in sessions that do not have it.', subject);
        END IF;
    END IF;
END $$;

-- The steps that convert keys in one transaction.
CREATE FUNCTION shardid._plan(job shardid._conversion, caller text)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._refuse('cannot convert while an online conversion is unfinished'::text,
                           array_agg(format('column %I of %s has a copy', name, relation)),
                           ARRAY['Finish it with shardid.convert_online_plan, or call shardid.convert_online_cancel.'])
    FROM unnest(shardid._narrow_columns(job.keys || job.also))
    WHERE EXISTS (SELECT FROM pg_trigger
                  WHERE tgrelid = relation AND (tgname = 'shardid_capture' OR tgname ^@ '~shardid_new_'));

    WITH pending AS MATERIALIZED (SELECT * FROM shardid._prepare_keys(job, caller) WITH ORDINALITY),
    narrow AS MATERIALIZED (SELECT * FROM shardid._narrow_columns(job.keys || job.also) columns)
    SELECT row_number() OVER (ORDER BY phase, position, part)::int, statement, lock, array_remove(locked, NULL),
           rewrites, scans
    FROM (
        -- The highest key is read under this lock.
        SELECT 1, ordinality, 0::bigint, format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', tbl), 'ACCESS EXCLUSIVE',
               ARRAY(SELECT shardid._table_tree(tbl)), false, NOT shardid._is_indexed(tbl, key) FROM pending
        UNION ALL
        SELECT 2, ordinality, 0, overtake, NULL, '{}', false, false FROM pending WHERE overtake IS NOT NULL
        UNION ALL
        SELECT 3, min(ordinality), 0, probe, NULL, '{}', false, false
        FROM pending WHERE probe IS NOT NULL GROUP BY probe
        UNION ALL
        SELECT 4, ordinality, 0, statement, 'ACCESS EXCLUSIVE', ARRAY[relation], false, false
        FROM narrow, shardid._drop_steps(columns) WITH ORDINALITY
        UNION ALL
        SELECT CASE WHEN drops THEN 5 ELSE 8 END, ordinality, 0, statement, 'ACCESS EXCLUSIVE', locked, false, scans
        FROM narrow, shardid._foreign_key_steps(columns) WITH ORDINALITY
        UNION ALL
        SELECT 6, ordinality, 0, statement, 'ACCESS EXCLUSIVE', locked, rewrites, rewrites
        FROM narrow, shardid._widening_steps(columns) WITH ORDINALITY
        UNION ALL
        SELECT 7, pending.ordinality, s.ordinality, statement, lock, relations, false, false
        FROM pending, shardid._default_steps(tbl, key, new_default) WITH ORDINALITY s
        UNION ALL
        SELECT CASE WHEN fills THEN 12 ELSE 9 END, ordinality, 0, statement, 'ACCESS EXCLUSIVE', ARRAY[relation], false,
               fills
        FROM narrow, shardid._recreate_steps(columns) WITH ORDINALITY
        UNION ALL
        SELECT 10, ordinality, 0, statement, NULL, '{}', false, false
        FROM narrow, shardid._compiled_functions(columns) WITH ORDINALITY WHERE allowed
        UNION ALL
        -- A change of type throws away the column's statistics, and extended ones that include it.
        SELECT 11, attrelid::bigint, 0, format('ANALYZE %s', attrelid::regclass), 'SHARE UPDATE EXCLUSIVE',
               ARRAY[attrelid::regclass], false, false
        FROM narrow, shardid._attributes(columns) WHERE attinhcount = 0 GROUP BY attrelid
    ) steps (phase, position, part, statement, lock, locked, rewrites, scans)
    ORDER BY 1
$$;
