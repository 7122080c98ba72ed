-- Switching a table to next_id. All of it runs with the caller's rights, and under a search_path
-- that makes every regclass and regtype print quoted and qualified. Only what can reach the caller's
-- own functions (index expressions, checks, event triggers) runs with the caller's path as well.

CREATE FUNCTION shardid._table_tree(tbl pg_catalog.regclass) RETURNS SETOF pg_catalog.regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE tree (relid) AS (SELECT tbl::oid UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relid)
    SELECT relid::regclass FROM tree
$$;
COMMENT ON FUNCTION shardid._table_tree IS 'A table with its partitions or children';

CREATE FUNCTION shardid._next_id_call(shard_id pg_catalog.int8, layout @extschema@.id_layout) RETURNS pg_catalog.text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The cast keeps a user's own next_id(integer) from being chosen.
    SELECT '@extschema@.next_id(' || CASE
        WHEN layout::text = 'instagram' THEN coalesce(shard_id::text || '::bigint', '')
        ELSE format('%s::bigint, %L::%s', coalesce(shard_id::text, 'shardid.current_shard()'), layout, pg_typeof(layout))
    END || ')'
$$;
COMMENT ON FUNCTION shardid._next_id_call IS 'The text of a default';

-- The steps that change definitions, and none for what is already as it should be.
CREATE FUNCTION shardid._alterations(tbl pg_catalog.regclass, key pg_catalog.name, new_default pg_catalog.text)
RETURNS TABLE (statement pg_catalog.text, lock pg_catalog.text, relations pg_catalog.regclass[], rewrites pg_catalog.bool)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- PostgreSQL prints a default with other casts and brackets than it was written with.
    noise CONSTANT text := '::bigint|[()'']';
    tree regclass[] := ARRAY(SELECT shardid._table_tree(tbl));
    widened record;
BEGIN
    -- An identity column takes no default. From PostgreSQL 17 a partition shares its parent's identity.
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', c.oid::regclass, key), 'ACCESS EXCLUSIVE', ARRAY[c.oid::regclass], false
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.oid = ANY (tree) AND a.attname = key AND a.attidentity <> ''
      AND NOT (c.relispartition AND current_setting('server_version_num')::int >= 170000);

    FOR widened IN
        SELECT relation, array_agg(number) AS numbers,
               string_agg(format('ALTER COLUMN %I TYPE bigint', column_name), ', ' ORDER BY number) AS changes
        FROM shardid._narrow_columns(tbl, key) WHERE NOT inherited GROUP BY relation ORDER BY relation <> tbl, relation::text
    LOOP
        -- A foreign key on a widened column is made anew, which locks the table at its other end.
        RETURN QUERY VALUES
            (format('ALTER TABLE %s %s', widened.relation, widened.changes), 'ACCESS EXCLUSIVE', ARRAY(
                SELECT shardid._table_tree(widened.relation)
                UNION SELECT conrelid::regclass FROM pg_constraint WHERE confrelid = widened.relation AND confkey && widened.numbers
                UNION SELECT confrelid::regclass FROM pg_constraint
                      WHERE contype = 'f' AND conrelid = widened.relation AND conkey && widened.numbers
                ORDER BY 1), true),
            -- A change of type throws away the column's statistics, and extended ones that include it.
            (format('ANALYZE %s', widened.relation), 'SHARE UPDATE EXCLUSIVE', ARRAY[widened.relation], false);
    END LOOP;

    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, key, new_default), 'ACCESS EXCLUSIVE', tree, false
    WHERE EXISTS (
        SELECT FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        WHERE a.attrelid = ANY (tree) AND a.attname = key
          AND regexp_replace(pg_get_expr(d.adbin, d.adrelid), noise, '', 'g') IS DISTINCT FROM regexp_replace(new_default, noise, '', 'g'));

    -- Others may use a serial's sequence, so it stays. Tools that find it through the column would
    -- read currval from it, or set it to an ID that it cannot hold.
    RETURN QUERY
    SELECT format('ALTER SEQUENCE %s OWNED BY NONE', s.seqrelid::regclass), 'SHARE ROW EXCLUSIVE', ARRAY[s.seqrelid::regclass], false
    FROM pg_attribute a
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
    JOIN pg_sequence s ON (d.classid, d.objid) = ('pg_class'::regclass, s.seqrelid)
    WHERE a.attrelid = ANY (tree) AND a.attname = key AND d.deptype = 'a';
END $$;
COMMENT ON FUNCTION shardid._alterations IS 'The steps of a conversion that change definitions';

CREATE FUNCTION shardid._is_indexed(tbl pg_catalog.regclass, key pg_catalog.name) RETURNS pg_catalog.bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(bool_and(EXISTS (
        SELECT FROM pg_index i
        WHERE i.indrelid = c.oid AND i.indkey[0] = a.attnum AND i.indisvalid AND i.indpred IS NULL
          AND pg_index_column_has_property(i.indexrelid, 1, 'orderable'))), true)
    FROM shardid._table_tree(tbl) member
    JOIN pg_class c ON c.oid = member AND c.relkind <> 'p'
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = key
$$;
COMMENT ON FUNCTION shardid._is_indexed IS 'Whether indexes give a column''s highest value';

CREATE FUNCTION shardid._shard_if_set() RETURNS pg_catalog.int8
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shardid.current_shard();
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;
COMMENT ON FUNCTION shardid._shard_if_set IS 'The shard of next_id(), or null while there is none';

CREATE FUNCTION shardid._convert_plan(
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
COMMENT ON FUNCTION shardid._convert_plan IS 'shardid.convert_plan, given the caller''s search_path';

CREATE FUNCTION shardid._convert(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name,
    layout @extschema@.id_layout,
    path pg_catalog.text
) RETURNS SETOF pg_catalog.text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked text;
    statements text[];
    statement text;
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('cannot convert a table at isolation level %s', current_setting('transaction_isolation')),
            DETAIL = 'The transaction''s snapshot would hide keys that were inserted before the table is locked.',
            HINT = 'Use BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    -- The plan must be made under the lock. LOCK goes by name, and the name may change while it waits.
    LOOP
        PERFORM shardid._check_convertible(tbl);
        EXIT WHEN locked = tbl::text;
        locked := tbl::text;
        EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', locked);
    END LOOP;
    statements := ARRAY(SELECT p.statement FROM shardid._convert_plan(tbl, shard_id, column_name, layout, path) p ORDER BY step);
    PERFORM set_config('search_path', path, true);
    FOREACH statement IN ARRAY statements LOOP
        EXECUTE statement;
        RETURN NEXT statement;
    END LOOP;
END $$;
COMMENT ON FUNCTION shardid._convert IS 'shardid.convert, given the caller''s search_path';

-- This and the two below have no SET clause, which would hide the caller's path.
CREATE FUNCTION shardid._callers_path() RETURNS pg_catalog.text LANGUAGE sql STABLE AS $$
    -- The path that the statements were printed under goes first, so that their names keep their meaning.
    SELECT pg_catalog.rtrim(pg_catalog.concat('pg_catalog, pg_temp, ', pg_catalog.current_setting('search_path')), ', ')
$$;
COMMENT ON FUNCTION shardid._callers_path IS 'The search_path under which a conversion''s statements run';

CREATE FUNCTION shardid.convert_plan(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name DEFAULT NULL,
    layout @extschema@.id_layout DEFAULT 'instagram'
) RETURNS TABLE (
    step pg_catalog.int4,
    statement pg_catalog.text,
    lock pg_catalog.text,
    relations pg_catalog.regclass[],
    rewrites pg_catalog.bool,
    scans pg_catalog.bool
) LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_plan(tbl, shard_id, column_name, layout, shardid._callers_path())
$$;
COMMENT ON FUNCTION shardid.convert_plan IS 'The statements that shardid.convert would run, with their locks, rewrites and scans';

CREATE FUNCTION shardid.convert(
    tbl pg_catalog.regclass,
    shard_id pg_catalog.int8,
    column_name pg_catalog.name DEFAULT NULL,
    layout @extschema@.id_layout DEFAULT 'instagram'
) RETURNS SETOF pg_catalog.text LANGUAGE sql AS $$
    SELECT * FROM shardid._convert(tbl, shard_id, column_name, layout, shardid._callers_path())
$$;
COMMENT ON FUNCTION shardid.convert IS 'Switches a table to next_id, keeping its rows and keys, and returns the statements that it ran';
