-- The steps of an online conversion that are still to run, and its two ends.

-- One attempt to drop the notes of a swap, once all is validated.
CREATE FUNCTION shardid._try_finish(tbl regclass, key name, path text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (shardid._narrow_pairs(ARRAY[tbl], ARRAY[key])).relations <> '{}'
       OR EXISTS (SELECT FROM shardid._notes(tbl, key) WHERE unvalidated IS NOT NULL) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the online conversion of %s is not finished', tbl),
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    END IF;
    PERFORM shardid._hold_definitions(tbl || ARRAY(SELECT relation FROM shardid._notes(tbl, key)));
    RETURN shardid._try(shardid._exclusive_locks(ARRAY(SELECT relation FROM shardid._notes(tbl, key)))
                        || ARRAY(SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', relation, note) FROM shardid._notes(tbl, key)), path);
END $$;

-- The last step of an online conversion.
CREATE PROCEDURE shardid._online_finish(tbl regclass, key name) LANGUAGE plpgsql AS $$
DECLARE
    attempts pg_catalog.int4 := 0;
BEGIN
    COMMIT;
    WHILE NOT shardid._try_finish(tbl, key, shardid._callers_path()) LOOP
        COMMIT;
        attempts := shardid._pause(tbl, attempts);
    END LOOP;
END $$;

-- The steps of an online conversion that the catalogs do not show as done.
CREATE FUNCTION shardid._online_steps(tbl regclass, key name, swap text, relations regclass[], columns name[])
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH widened AS (SELECT *, shardid._is_filled(relation, name) AS filled FROM unnest(relations, columns) WITH ORDINALITY c (relation, name)),
    indexes AS (SELECT * FROM shardid._shadow_indexes(relations, columns) WHERE NOT valid),
    validations (relation, name) AS (
        SELECT conrelid::regclass, conname FROM shardid._column_constraints(shardid._paired(relations, columns))
        WHERE contype IN ('c', 'f') AND convalidated AND conname !~ '^shardid_new_'
        UNION SELECT relation, unvalidated FROM shardid._notes(tbl, key) WHERE unvalidated IS NOT NULL),
    steps (phase, statement, strong, locked, rewrites, scans) AS (
        -- The copies keep the order that their columns have among themselves.
        SELECT ordinality - cardinality(columns), format('CALL shardid._online_add(%L::regclass, %L::name)', relation, name), true, ARRAY[relation], false, false
        FROM widened WHERE NOT shardid._has_shadow(relation, name)
        UNION SELECT 2, format('CALL shardid._online_fill(%L::regclass)', relation), false, ARRAY[relation], true, true FROM widened WHERE NOT filled
        UNION SELECT 3, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, shardid._shadow_name(name)), false, ARRAY[relation], false, true
              FROM widened WHERE NOT filled
        UNION SELECT 4, format('DROP INDEX CONCURRENTLY %s', built), false, ARRAY[tbl], false, false FROM indexes WHERE built IS NOT NULL
        UNION SELECT 5, creation, false, ARRAY[tbl], false, true FROM indexes
        UNION SELECT 6, format('ANALYZE %s', relation), false, ARRAY[relation], false, false FROM widened
        UNION SELECT 7, swap, true, shardid._tables_around(tbl, relations, columns), false, false WHERE swap IS NOT NULL
        UNION SELECT 8, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, name), false, ARRAY[relation], false, true FROM validations
        -- Extended statistics are made again empty.
        UNION SELECT 9, format('ANALYZE %s', relation), false, ARRAY[relation], false, false
              FROM widened WHERE EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = relation)
        UNION SELECT 10, format('CALL shardid._online_finish(%L::regclass, %L::name)', tbl, key), true, array_agg(relation), false, false
              FROM (SELECT relation FROM validations UNION SELECT relation FROM shardid._notes(tbl, key)) noted HAVING count(*) > 0)
    SELECT row_number() OVER (ORDER BY phase, locked, statement COLLATE "C")::int, statement,
           CASE WHEN strong THEN 'ACCESS EXCLUSIVE' ELSE 'SHARE UPDATE EXCLUSIVE' END, locked, rewrites, scans
    FROM steps ORDER BY 1
$$;

-- shardid.convert_online_plan, given the caller's search_path.
CREATE FUNCTION shardid._convert_online_plan(
    tables regclass[], keys name[], shard_id bigint, layout @extschema@.id_layout, path text)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    narrow record;
    swap text;
BEGIN
    PERFORM shardid._check_isolation();
    SELECT * INTO narrow FROM shardid._narrow_pairs(tables, keys);
    swap := (SELECT format('CALL shardid._online_swap(%L::regclass, %L::name, %L::bigint, %L::%s)', p.tbl, p.key, shard_id, p.layout, pg_typeof(p.layout))
             FROM shardid._prepare_keys(shardid._table_conversion(tables[1], shard_id, keys[1], layout, NULL::text[], NULL::text[], path), NULL::text) p);
    IF swap IS NOT NULL THEN
        PERFORM shardid._check_online(tables[1], keys[1], narrow.relations, narrow.columns);
        PERFORM shardid._warn_of_online(narrow.relations, narrow.columns) WHERE narrow.relations <> '{}';
    END IF;
    RETURN QUERY SELECT * FROM shardid._online_steps(tables[1], keys[1], swap, narrow.relations, narrow.columns);
END $$;

--- The statements, each for a transaction of its own, that are still to run to convert a table in use
CREATE FUNCTION shardid.convert_online_plan(
    tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql AS $$
    SELECT plan.* FROM shardid._table_conversion(tbl, shard_id, column_name, layout, NULL::pg_catalog.text[], NULL::pg_catalog.text[], shardid._callers_path()) job,
        shardid._convert_online_plan(ARRAY[tbl], ARRAY[job.keys[1].name], job.shard_id, job.layout, shardid._callers_path()) plan
$$;

-- shardid.convert_online_cancel, given the caller's search_path.
CREATE FUNCTION shardid._convert_online_cancel(tbl regclass, path text) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    tables regclass[];
    statements text[];
    attempts int := 0;
BEGIN
    PERFORM shardid._check_convertible(tbl);
    LOOP
        WITH copied AS (
            SELECT DISTINCT r.relation, r.column_name FROM pg_attribute a, shardid._reached_pairs(tbl, a.attname) r
            WHERE a.attrelid = tbl AND a.attnum > 0 AND shardid._has_shadow(r.relation, r.column_name))
        -- The copy's check and indexes go with it.
        SELECT ARRAY(SELECT relation FROM copied),
               ARRAY(SELECT shardid._shadow_trigger_removal(relation, column_name) FROM copied)
               || ARRAY(SELECT format('ALTER TABLE %s DROP COLUMN %I', relation, shardid._shadow_name(column_name)) FROM copied)
        INTO tables, statements;
        EXIT WHEN tables = '{}';
        PERFORM shardid._hold_definitions(tables);
        IF shardid._try(shardid._exclusive_locks(tables) || statements, path) THEN
            RETURN QUERY SELECT unnest(statements);
            RETURN;
        END IF;
        attempts := shardid._pause(tbl, attempts);
    END LOOP;
    IF EXISTS (SELECT FROM pg_attribute a, shardid._notes(tbl, a.attname) WHERE a.attrelid = tbl AND a.attnum > 0) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the online conversion of %s is past its swap, and cannot be cancelled', tbl),
            DETAIL = 'The old columns are gone, and new keys may not fit them.',
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    END IF;
END $$;

--- Removes all that an unfinished online conversion added, and returns the statements that it ran
CREATE FUNCTION shardid.convert_online_cancel(tbl regclass) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT shardid._convert_online_cancel(tbl, shardid._callers_path())
$$;
