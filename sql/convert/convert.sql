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
    narrow shardid._column[];
    statement text;
BEGIN
    PERFORM shardid._lock_for_conversion(job);
    narrow := shardid._narrow_columns(job.keys || job.also);
    FOREACH statement IN ARRAY ARRAY(SELECT p.statement FROM shardid._plan(job, caller) p ORDER BY step) LOOP
        PERFORM shardid._execute(statement, job.path);
        RETURN NEXT statement;
    END LOOP;
    PERFORM shardid._warn_of_broken_bodies(narrow, job.path);
END $$;

-- The search_path under which a conversion's statements run. This and the functions that users call have no SET clause,
-- which would hide the caller's path.
CREATE FUNCTION shardid._callers_path() RETURNS text LANGUAGE sql STABLE AS $$
    -- The path that the statements were printed under goes first, so that their names keep their meaning.
    SELECT pg_catalog.rtrim(pg_catalog.concat('pg_catalog, pg_temp, ', pg_catalog.current_setting('search_path')), ', ')
$$;

--- The statements that shardid.convert would run, with their locks, rewrites and scans
CREATE FUNCTION shardid.convert_plan(
    tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_plan(shardid._table_conversion(
        tbl, shard_id, column_name, layout, NULL::pg_catalog.text[], NULL::pg_catalog.text[], shardid._callers_path()))
$$;

--- Switches a table to next_id, keeping its rows and keys, and returns the statements that it ran
CREATE FUNCTION shardid.convert(
    tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT shardid._convert(shardid._table_conversion(
        tbl, shard_id, column_name, layout, NULL::pg_catalog.text[], NULL::pg_catalog.text[], shardid._callers_path()))
$$;

--- The statements that shardid.convert_schema would run, with their locks, rewrites and scans
CREATE FUNCTION shardid.convert_schema_plan(
    schema regnamespace, shard_id bigint, layout @extschema@.id_layout DEFAULT NULL)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_plan(shardid._schema_conversion(
        schema, shard_id, layout, NULL::pg_catalog.text[], NULL::pg_catalog.regclass[], NULL::pg_catalog.text[],
        shardid._callers_path()))
$$;

--- Switches every generated integer key of a schema to next_id, and returns the statements that it ran
CREATE FUNCTION shardid.convert_schema(schema regnamespace, shard_id bigint, layout @extschema@.id_layout DEFAULT NULL)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT shardid._convert(shardid._schema_conversion(
        schema, shard_id, layout, NULL::pg_catalog.text[], NULL::pg_catalog.regclass[], NULL::pg_catalog.text[],
        shardid._callers_path()))
$$;

--- The tables that a conversion of the schema passes over, and what may break on a 64-bit key
CREATE FUNCTION shardid.convert_risks(schema regnamespace)
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_risks(schema, shardid._callers_path())
$$;
