-- Converting a table or a schema in the caller's transaction.

-- The plan, with a warning if the server could not run it.
CREATE FUNCTION shardid._convert_plan(job shardid._conversion)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT shardid._warn(problem, cure) FROM shardid._lock_shortage(job);
    SELECT * FROM shardid._plan(job, NULL::text);
$$;

-- Runs a statement under a search_path.
CREATE FUNCTION shardid._execute(statement text, path text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', path, true);
    EXECUTE statement;
END $$;

-- Makes the plan under the locks, and runs it.
CREATE FUNCTION shardid._convert(job shardid._conversion) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    caller CONSTANT text := CASE WHEN job.whole IS NULL THEN 'convert' ELSE 'convert_schema' END;
    checks text[];
    step record;
    statements text[] := '{}';
    tables text[];
    done integer := 0;
    detail text;
    hint text;
BEGIN
    PERFORM shardid._lock_for_conversion(job);
    checks := shardid._body_checks(job, shardid._narrow_columns(job.keys || job.also));
    FOR step IN SELECT * FROM shardid._plan(job, caller) LOOP
        statements := array_append(statements, step.statement);
        tables := array_append(tables, coalesce(step.relations[1]::text, job.whole::text, job.keys[1].relation::text));
    END LOOP;
    BEGIN
        WHILE done < cardinality(statements) LOOP
            PERFORM shardid._execute(statements[done + 1], job.path);
            done := done + 1;
        END LOOP;
    EXCEPTION WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = format('cannot convert %s: %s', tables[done + 1], SQLERRM),
            DETAIL = concat(nullif(detail, '') || E'\n', 'The statement was ', statements[done + 1]),
            HINT = coalesce(nullif(hint, ''), 'Nothing has changed. Remove the cause, and convert again.');
    END;
    PERFORM shardid._execute(statement, job.path) FROM unnest(checks) statement;
    RETURN QUERY SELECT unnest(statements);
END $$;

-- The search_path under which a conversion's statements run. This and the functions that users call have no SET clause,
-- which would hide the caller's path.
CREATE FUNCTION shardid._callers_path() RETURNS text LANGUAGE sql STABLE AS $$
    -- The path that the statements were printed under goes first, so that their names keep their meaning.
    SELECT pg_catalog.rtrim(
        pg_catalog.concat('pg_catalog, pg_temp, ', pg_catalog.current_setting('search_path')), ', ')
$$;

--- The statements that shardid.convert would run, with their locks, rewrites and scans
CREATE FUNCTION shardid.convert_plan(
    tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL,
    also text[] DEFAULT NULL, accept text[] DEFAULT NULL)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_plan(
        shardid._table_conversion(tbl, shard_id, column_name, layout, also, accept, shardid._callers_path()))
$$;

--- Switches a table to next_id, keeping its rows and keys, and returns the statements that it ran
CREATE FUNCTION shardid.convert(
    tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL,
    also text[] DEFAULT NULL, accept text[] DEFAULT NULL)
RETURNS SETOF text LANGUAGE sql AS $$
    SELECT shardid._convert(
        shardid._table_conversion(tbl, shard_id, column_name, layout, also, accept, shardid._callers_path()))
$$;

--- The statements that shardid.convert_schema would run, with their locks, rewrites and scans
CREATE FUNCTION shardid.convert_schema_plan(
    schema regnamespace, shard_id bigint, layout @extschema@.id_layout DEFAULT NULL,
    also text[] DEFAULT NULL, skip regclass[] DEFAULT NULL, accept text[] DEFAULT NULL)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_plan(
        shardid._schema_conversion(schema, shard_id, layout, also, skip, accept, shardid._callers_path()))
$$;

--- Switches every generated integer key of a schema to next_id, and returns the statements that it ran
CREATE FUNCTION shardid.convert_schema(
    schema regnamespace, shard_id bigint, layout @extschema@.id_layout DEFAULT NULL,
    also text[] DEFAULT NULL, skip regclass[] DEFAULT NULL, accept text[] DEFAULT NULL)
RETURNS SETOF text LANGUAGE sql AS $$
    SELECT shardid._convert(
        shardid._schema_conversion(schema, shard_id, layout, also, skip, accept, shardid._callers_path()))
$$;

--- The tables that a conversion of the schema passes over, and what may break on a 64-bit key
CREATE FUNCTION shardid.convert_risks(schema regnamespace, skip regclass[] DEFAULT NULL)
RETURNS TABLE (tbl regclass, object text, problem text, cure text, stops boolean, also text)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_risks(schema, skip, shardid._callers_path())
$$;
