-- What a conversion is asked to do. The other files need these types, so this one sorts first.

--since 0.3.0
CREATE TYPE shardid._column AS (relation regclass, name name);

-- What a caller asks for. `whole` is the schema, if all of it converts, and `path` is the caller's search_path.
--since 0.3.0
CREATE TYPE shardid._conversion AS (
    keys shardid._column[], also shardid._column[], accept text[],
    shard_id bigint, layout @extschema@.id_layout, whole regnamespace, path text, skip regclass[]);

-- A row of shardid.convert_risks.
--since 0.3.0
CREATE TYPE shardid._risk AS (tbl regclass, object text, problem text, cure text, stops boolean, also text);

-- The conversion of one table.
CREATE FUNCTION shardid._table_conversion(
    tbl regclass, shard_id bigint, column_name name, layout @extschema@.id_layout, also text[], accept text[],
    path text)
RETURNS shardid._conversion LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._check_convertible(tbl);
    SELECT ARRAY[(tbl, shardid._key_column(tbl, column_name))::shardid._column],
           ARRAY(SELECT shardid._named_column(written, path) FROM unnest(array_remove(also, NULL)) written),
           accept, shard_id, layout, NULL::regnamespace, path, NULL::regclass[];
$$;

-- The conversion of a schema, with a notice for each table that it passes over.
CREATE FUNCTION shardid._schema_conversion(
    schema regnamespace, shard_id bigint, layout @extschema@.id_layout, also text[], skip regclass[], accept text[],
    path text)
RETURNS shardid._conversion LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    keys shardid._column[] := '{}';
    other record;
BEGIN
    FOR other IN SELECT * FROM shardid._schema_keys(schema, skip) LOOP
        IF other.key IS NULL THEN
            RAISE NOTICE USING MESSAGE = other.problem, HINT = other.cure;
        ELSE
            keys := array_append(keys, (other.tbl, other.key)::shardid._column);
        END IF;
    END LOOP;
    RETURN (keys, ARRAY(SELECT shardid._named_column(written, path) FROM unnest(array_remove(also, NULL)) written),
            accept, shard_id, layout, schema, path, skip);
END $$;

-- The column that a text such as posts.user_id names under a search_path.
CREATE FUNCTION shardid._named_column(written text, path text) RETURNS shardid._column
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parts CONSTANT name[] := parse_ident(written);
    table_name CONSTANT text := (
        SELECT string_agg(quote_ident(part), '.') FROM unnest(parts[:cardinality(parts) - 1]) part);
    tbl regclass;
    named pg_attribute;
BEGIN
    IF table_name IS NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%L in also is not the name of a table and a column', written),
            HINT = 'Write each as in SQL: also => ARRAY[''posts.user_id'', ''audit."Log"."UserId"''].';
    END IF;
    tbl := shardid._evaluate(format('SELECT %L::pg_catalog.regclass::pg_catalog.oid', table_name), path)::oid;
    SELECT * INTO named FROM pg_attribute WHERE (attrelid, attname) = (tbl, parts[cardinality(parts)]) AND attnum > 0;
    IF NOT FOUND THEN
        RAISE undefined_column USING
            MESSAGE = format('column "%s" of %s, which also names, does not exist', parts[cardinality(parts)], tbl),
            HINT = 'A name with capitals needs double quotes, as in SQL.';
    ELSIF (SELECT relkind NOT IN ('r', 'p', 'f') FROM pg_class WHERE oid = tbl) THEN
        RAISE wrong_object_type USING
            MESSAGE = format('cannot widen %s, because %s is not a table', written, tbl),
            HINT = 'Name the column of the table that holds the rows.';
    ELSIF NOT shardid._is_narrow(named.atttypid)
      AND shardid._base_type(named.atttypid) <> ALL ('{int8,int8[]}'::regtype[]) THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('cannot widen %s, which is of type %s', written, named.atttypid::regtype),
            HINT = 'Only integers and arrays of them are widened. Change another type with ALTER TABLE.';
    END IF;
    RETURN (tbl, named.attname);
END $$;
