-- The steps of an online conversion that are still to run, and giving one up.

-- A job, after all the checks of shardid.convert and those that only a copy needs. Its layout is null if
-- the key is converted already.
CREATE FUNCTION shardid._checked_job(
    tbl regclass, shard_id bigint, column_name name, layout @extschema@.id_layout,
    also text[], accept text[], path text)
RETURNS shardid._conversion LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job shardid._conversion;
    columns shardid._column[];
    shortage record;
BEGIN
    PERFORM shardid._check_isolation();
    job := shardid._table_conversion(tbl, shard_id, column_name, layout, also, accept, path);
    job.layout := (SELECT pending.layout FROM shardid._prepare_keys(job, 'convert_online_plan'::text) pending);
    IF job.layout IS NOT NULL THEN
        columns := shardid._narrow_columns(job.keys || job.also);
        PERFORM shardid._check_online(tbl, job.keys[1].name, columns);
        PERFORM shardid._check_stored_oids(tbl, ARRAY(SELECT source FROM shardid._sources(columns)), path)
        WHERE columns <> '{}';
        -- The swap takes about as many locks as shardid.convert.
        FOR shortage IN SELECT * FROM shardid._lock_shortage(job) LOOP
            RAISE out_of_memory USING MESSAGE = shortage.problem, HINT = shortage.cure;
        END LOOP;
        PERFORM shardid._check_rows(source, path) FROM shardid._sources(columns)
        WHERE NOT shardid._is_built(shardid._online_home(tbl), source, names);
    END IF;
    RETURN job;
END $$;

-- shardid.convert_online_plan, given the caller's search_path.
CREATE FUNCTION shardid._convert_online_plan(
    tbl regclass, shard_id bigint, column_name name, layout @extschema@.id_layout,
    also text[], accept text[], path text)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    job CONSTANT shardid._conversion := shardid._checked_job(tbl, shard_id, column_name, layout, also, accept, path);
    columns CONSTANT shardid._column[] := shardid._narrow_columns(job.keys || job.also);
    tables CONSTANT regclass[] := shardid._tables_of(columns);
    around CONSTANT regclass[] := ARRAY(SELECT unnest(shardid._tables_around(tables)) UNION SELECT tbl ORDER BY 1);
    home CONSTANT regnamespace := shardid._online_home(tbl);
    arguments CONSTANT text := concat(
        format('%L::regclass, %L::bigint, %L::name, %L::%s',
               tbl, shard_id, job.keys[1].name, job.layout, pg_typeof(layout)),
        ', also => ' || quote_literal(also) || '::text[]', ', accept => ' || quote_literal(accept) || '::text[]');
BEGIN
    PERFORM shardid._warn_of_online(tables) WHERE tables <> '{}';
    RETURN QUERY
    SELECT row_number() OVER (ORDER BY place)::integer,
           format('CALL shardid.convert_online_step(%L::text, %s)', name, arguments),
           mode, locked, place = 1,
           place <> 2 OR EXISTS (SELECT FROM shardid._foreign_key_steps(tables) k WHERE k.locks IS NOT NULL)
    FROM (VALUES
        (1, 'copy', 'SHARE ROW EXCLUSIVE', tables, tables <> '{}' AND (home IS NULL OR EXISTS (
            SELECT FROM shardid._sources(columns) WHERE NOT shardid._is_built(home, source, names)))),
        (2, 'swap', 'ACCESS EXCLUSIVE', around, job.layout IS NOT NULL),
        (3, 'validate', 'SHARE UPDATE EXCLUSIVE', around, tables <> '{}' OR home IS NOT NULL)
    ) steps (place, name, mode, locked, needed)
    WHERE needed ORDER BY place;
END $$;

--- The statements, each for a transaction of its own, that are still to run to convert a table in use
CREATE FUNCTION shardid.convert_online_plan(
    tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL,
    also text[] DEFAULT NULL, accept text[] DEFAULT NULL)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_online_plan(
        tbl, shard_id, column_name, layout, also, accept, shardid._callers_path())
$$;

--- Removes all that an unfinished online conversion added, and returns the statements that it ran
CREATE FUNCTION shardid.convert_online_cancel(tbl regclass) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home regnamespace;
    schemas text[];
    sources regclass[];
    statements text[];
    obstacle text;
    attempts integer := 0;
BEGIN
    PERFORM shardid._check_convertible(tbl);
    IF shardid._online_home(tbl) IS NULL THEN
        RETURN;
    END IF;
    home := shardid._enter_home(tbl);
    IF EXISTS (SELECT FROM shardid._remaining(home)) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the online conversion of %s is past its swap, and cannot be cancelled', tbl),
            DETAIL = 'The old tables are gone, and new keys may not fit them.',
            HINT = 'Ask shardid.convert_online_plan for what is left.';
    END IF;
    SELECT array_agg(source), array_agg(schema) || home::text INTO sources, schemas FROM shardid._copies(home);
    statements := ARRAY(SELECT format('DROP SCHEMA IF EXISTS %s CASCADE', schema) FROM unnest(schemas) schema);
    PERFORM shardid._hold_definitions(sources || ARRAY(SELECT shardid._tables_in(schema) FROM unnest(schemas) schema));
    LOOP
        obstacle := shardid._attempt(
            shardid._table_locks(sources, 'ACCESS EXCLUSIVE'::text), statements, 'pg_catalog, pg_temp'::text);
        EXIT WHEN obstacle IS NULL;
        attempts := shardid._pause(tbl, obstacle, attempts);
    END LOOP;
    RETURN QUERY SELECT unnest(statements);
END $$;
