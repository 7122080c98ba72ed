-- Converting a table or a schema in the caller's transaction.

-- A table's key, as a set of one.
CREATE FUNCTION shardid._table_key(tbl regclass, column_name name, OUT tables regclass[], OUT keys name[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._check_convertible(tbl);
    SELECT ARRAY[tbl], ARRAY[shardid._key_column(tbl, column_name)];
$$;

-- The keys of a schema that convert, with a notice for each other table.
CREATE FUNCTION shardid._generated_keys(schema regnamespace, OUT tables regclass[], OUT keys name[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    other record;
BEGIN
    FOR other IN SELECT * FROM shardid._schema_keys(schema) LOOP
        IF other.key IS NULL THEN
            RAISE NOTICE USING MESSAGE = other.problem, HINT = other.cure;
        ELSE
            tables := array_append(tables, other.tbl);
            keys := array_append(keys, other.key);
        END IF;
    END LOOP;
END $$;

-- The plan, with a warning if the server could not run it.
CREATE FUNCTION shardid._convert_plan(
    tables regclass[], keys name[], shard_id bigint, layout @extschema@.id_layout, whole regnamespace, path text)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT shardid._warn(problem, cure) FROM shardid._lock_shortage(tables, keys);
    SELECT * FROM shardid._plan(tables, keys, shard_id, layout, whole, path);
$$;

-- Runs a statement under a search_path.
CREATE FUNCTION shardid._execute(statement text, path text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', path, true);
    EXECUTE statement;
END $$;

-- Makes the plan under the locks, and runs it.
CREATE FUNCTION shardid._convert(
    tables regclass[], keys name[], shard_id bigint, layout @extschema@.id_layout, whole regnamespace, path text)
RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    narrow record;
    statement text;
BEGIN
    PERFORM shardid._lock_for_conversion(tables, keys);
    SELECT * INTO narrow FROM shardid._narrow_columns(tables, keys);
    FOREACH statement IN ARRAY ARRAY(SELECT p.statement FROM shardid._plan(tables, keys, shard_id, layout, whole, path) p ORDER BY step) LOOP
        PERFORM shardid._execute(statement, path);
        RETURN NEXT statement;
    END LOOP;
    PERFORM shardid._warn_of_broken_bodies(narrow.relations, narrow.columns, path);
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
    SELECT plan.* FROM shardid._table_key(tbl, column_name),
        shardid._convert_plan(tables, keys, shard_id, layout, NULL::pg_catalog.regnamespace, shardid._callers_path()) plan
$$;

--- Switches a table to next_id, keeping its rows and keys, and returns the statements that it ran
CREATE FUNCTION shardid.convert(
    tbl regclass, shard_id bigint, column_name name DEFAULT NULL, layout @extschema@.id_layout DEFAULT NULL)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT statement FROM shardid._table_key(tbl, column_name),
        shardid._convert(tables, keys, shard_id, layout, NULL::pg_catalog.regnamespace, shardid._callers_path()) statement
$$;

--- The statements that shardid.convert_schema would run, with their locks, rewrites and scans
CREATE FUNCTION shardid.convert_schema_plan(
    schema regnamespace, shard_id bigint, layout @extschema@.id_layout DEFAULT NULL)
RETURNS TABLE (step integer, statement text, lock text, relations regclass[], rewrites boolean, scans boolean)
LANGUAGE sql AS $$
    SELECT plan.* FROM shardid._generated_keys(schema), shardid._convert_plan(tables, keys, shard_id, layout, schema, shardid._callers_path()) plan
$$;

--- Switches every generated integer key of a schema to next_id, and returns the statements that it ran
CREATE FUNCTION shardid.convert_schema(schema regnamespace, shard_id bigint, layout @extschema@.id_layout DEFAULT NULL)
RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT statement FROM shardid._generated_keys(schema), shardid._convert(tables, keys, shard_id, layout, schema, shardid._callers_path()) statement
$$;

--- The tables that a conversion of the schema passes over, and what may break on a 64-bit key
CREATE FUNCTION shardid.convert_risks(schema regnamespace)
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql AS $$
    SELECT * FROM shardid._convert_risks(schema, shardid._callers_path())
$$;
