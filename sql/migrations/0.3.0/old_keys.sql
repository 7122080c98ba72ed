-- An old key's time is now null. This rebuilds the indexes that hold such times, and stops at a generated column, a
-- check or a partition that rests on one, which only the table's own code could put right.

-- Raises SHID1 if a query finds a row, and otherwise SHID0.
CREATE FUNCTION shardid._probe(query text) RETURNS void LANGUAGE plpgsql
SET row_security = off SET constraint_exclusion = off AS $$
DECLARE
    has_row boolean;
BEGIN
    EXECUTE query INTO has_row;
    RAISE USING ERRCODE = CASE WHEN has_row THEN 'SHID1' ELSE 'SHID0' END;
END $$;

-- Even to plan a query runs code of the table's owner, and this script may run as a superuser. A refresh runs as the
-- view's owner, with no way out, and the exception undoes all that it did. Null means that the query failed.
CREATE FUNCTION shardid._has_row(tbl regclass, condition text, path text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    query CONSTANT text := format('SELECT EXISTS (SELECT FROM ONLY %s WHERE %s)', tbl, condition);
BEGIN
    EXECUTE format('CREATE MATERIALIZED VIEW shardid._probed AS SELECT shardid._probe(%L) IS NULL WITH NO DATA', query);
    IF (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        GRANT EXECUTE ON FUNCTION shardid._probe(text) TO PUBLIC;
        EXECUTE format('ALTER TABLE shardid._probed OWNER TO %s',
                       (SELECT relowner::regrole FROM pg_class WHERE oid = tbl::oid));
    END IF;
    IF (SELECT relforcerowsecurity AND pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = tbl::oid) THEN
        EXECUTE format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', tbl);
    END IF;
    PERFORM set_config('search_path', path, true);
    REFRESH MATERIALIZED VIEW shardid._probed;
EXCEPTION
    WHEN SQLSTATE 'SHID1' THEN RETURN true;
    WHEN SQLSTATE 'SHID0' THEN RETURN false;
    WHEN OTHERS THEN RETURN NULL;
END $$;

DO $$
DECLARE
    of_column CONSTANT text := '[.](?:id_time|id_decode|id_json)[(]([[:alnum:]_]+|"[^"]+")[,)]';
    -- Users' functions may not qualify their names.
    path CONSTANT text := concat_ws(', ', 'pg_catalog, @extschema@',
                                    (SELECT nullif(reset_val, '') FROM pg_settings WHERE name = 'search_path'));
    result shardid._definition;
    tables regclass[];
    condition text;
    obstacles text[];
    rebuilds text[] := '{}';
    rebuild text;
BEGIN
    FOREACH result IN ARRAY ARRAY(
        SELECT r FROM shardid._stored_results('{"id_time": 3, "id_decode": 3, "id_json": 3}'::jsonb) AS r
        WHERE kind IN ('index', 'generated column', 'check', 'partition key') AND tbl IS NOT NULL)
    LOOP
        tables := ARRAY[result.tbl];
        IF result.kind = 'generated column' THEN
            SELECT format('%I::text IS DISTINCT FROM ((%s)::%s)::text', attname, result.source,
                          format_type(atttypid, atttypmod))
            INTO condition FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
            WHERE d.oid = result.object;
        ELSIF result.kind = 'check' THEN
            SELECT CASE WHEN convalidated THEN format('NOT (%s)', pg_get_expr(conbin, conrelid)) ELSE 'false' END
            INTO condition FROM pg_constraint WHERE oid = result.object;
        ELSIF result.kind = 'partition key' THEN
            SELECT format('num_nulls(%s) > 0', pg_get_expr(partexprs, partrelid)),
                   ARRAY(SELECT relid FROM pg_inherits, pg_partition_tree(inhrelid)
                         WHERE inhparent = partrelid AND inhrelid <> partdefid AND isleaf)
            INTO condition, tables FROM pg_partitioned_table WHERE partrelid = result.object;
        ELSE
            condition := 'true';
        END IF;
        -- The CASE keeps a stale index from answering.
        condition := format('CASE WHEN %s THEN true END', condition);
        -- If it plainly reads columns, only a row with a number that could be an old key counts.
        IF regexp_replace(result.source, of_column, '(', 'g') !~ '[.][^ ]+[(]' THEN
            SELECT format('(%s) AND %s', string_agg(argument[1] || ' BETWEEN 0 AND 1099511627775', ' OR '), condition)
            INTO condition FROM regexp_matches(result.source, of_column, 'g') AS argument;
        END IF;

        CONTINUE WHEN NOT EXISTS (
            SELECT FROM unnest(tables) AS tbl
            WHERE CASE WHEN pg_relation_size(tbl) > 0 THEN shardid._has_row(tbl, condition, path) IS NOT FALSE END);
        IF result.kind = 'index' THEN
            rebuilds := rebuilds || format('REINDEX INDEX %s', result.object::regclass);
        ELSE
            obstacles := obstacles || format('The %s rests on times of old keys, or cannot be read.', result.name);
        END IF;
    END LOOP;
    IF obstacles IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot update pg_shardid while the times of old keys are stored',
            DETAIL = array_to_string(obstacles, E'\n'),
            HINT = 'Drop such a column or check, and add it again after the update. Detach the partitions that '
                   'hold old keys, and afterwards put their rows in a default partition.';
    END IF;
    DROP FUNCTION shardid._probe(text), shardid._has_row(regclass, text, text);

    -- A rebuild runs the index's functions as their table's owner, who could replace ours meanwhile. So it comes last
    -- in the script.
    FOREACH rebuild IN ARRAY rebuilds LOOP
        BEGIN
            PERFORM set_config('search_path', path, true);
            EXECUTE rebuild;
            SET LOCAL search_path = pg_catalog, pg_temp;
        EXCEPTION WHEN OTHERS THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = 'cannot update pg_shardid while the times of old keys are stored',
                DETAIL = format('%s failed: %s.', rebuild, SQLERRM),
                HINT = 'Drop that index, and create it again after the update. If it holds no old key, '
                       'let this role read its table instead.';
        END;
    END LOOP;
END $$;
