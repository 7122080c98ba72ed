-- The statements that change definitions. There are none for what is already as it should be.

-- The steps that give a key its new default.
CREATE FUNCTION shardid._default_steps(tbl regclass, key name, new_default text)
RETURNS TABLE (statement text, lock text, relations regclass[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- PostgreSQL prints a default with other casts and brackets than it was written with.
    noise CONSTANT text := '::bigint|::text|[()'']';
    tree CONSTANT regclass[] := ARRAY(SELECT shardid._table_tree(tbl));
BEGIN
    -- An identity column takes no default. From PostgreSQL 17 a partition shares its parent's identity.
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', c.oid::regclass, key), 'ACCESS EXCLUSIVE',
           ARRAY[c.oid::regclass]
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.oid = ANY (tree) AND a.attname = key AND a.attidentity <> ''
      AND NOT (c.relispartition AND current_setting('server_version_num')::int >= 170000);

    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, key, new_default), 'ACCESS EXCLUSIVE', tree
    WHERE EXISTS (
        SELECT FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        WHERE a.attrelid = ANY (tree) AND a.attname = key
          AND regexp_replace(pg_get_expr(d.adbin, d.adrelid), noise, '', 'g')
              IS DISTINCT FROM regexp_replace(new_default, noise, '', 'g'));

    -- Others may use the old sequence, so it stays. Tools that found it through the column would read currval from it.
    -- Scripts that know its name set it to the highest key, so it must have room for an ID.
    RETURN QUERY
    SELECT DISTINCT format('ALTER SEQUENCE %s%s', sequence, changes), 'SHARE ROW EXCLUSIVE', ARRAY[sequence]
    FROM unnest(tree) member, shardid._sequences_of(member, key) JOIN pg_sequence ON seqrelid = sequence,
         concat(CASE WHEN seqmax <= 2147483647 AND seqincrement > 0 AND NOT seqcycle THEN ' AS bigint NO MAXVALUE' END,
                CASE tie WHEN 'a' THEN ' OWNED BY NONE' END) changes
    WHERE tie <> 'i' AND changes <> '' AND pg_has_role(shardid._owner_of('pg_class'::regclass, seqrelid), 'USAGE');
END $$;

-- The sequences of a column. The tie is i for its identity, a if it owns the sequence, and n if it only draws on it.
CREATE FUNCTION shardid._sequences_of(tbl regclass, column_name name) RETURNS TABLE (sequence regclass, tie text)
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    number CONSTANT int2 := (SELECT attnum FROM pg_attribute WHERE (attrelid, attname) = (tbl, column_name));
BEGIN
    RETURN QUERY
    SELECT seqrelid::regclass, min(deptype::text) FROM (
        SELECT objid, deptype FROM pg_depend
        WHERE (classid, refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, 'pg_class'::regclass, tbl, number)
        UNION ALL
        SELECT refobjid, deptype FROM pg_attrdef def JOIN pg_depend ON (classid, objid) = (def.tableoid, def.oid)
        WHERE (adrelid, adnum, refclassid) = (tbl, number, 'pg_class'::regclass)
    ) ties JOIN pg_sequence ON seqrelid = objid GROUP BY seqrelid;
END $$;

-- The steps that drop what depends on a set of columns.
CREATE FUNCTION shardid._drop_steps(columns shardid._column[])
RETURNS TABLE (statement text, relation regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement, shardid._relation_of(catalog, object)
    FROM shardid._dependents(columns), shardid._removal(catalog, object) statement
    WHERE statement IS NOT NULL ORDER BY depth DESC, catalog, object
$$;

-- The steps that make again what depends on a set of columns.
CREATE FUNCTION shardid._recreate_steps(columns shardid._column[])
RETURNS TABLE (statement text, relation regclass, fills boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement, shardid._relation_of(catalog, object), fills FROM shardid._dependents(columns),
    LATERAL (
        SELECT *, false FROM shardid._recreation(catalog, object, kind) WITH ORDINALITY
        UNION ALL
        -- Last, since the query may need any of the other objects.
        SELECT format(command, object::regclass), part, true
        FROM unnest(ARRAY['REFRESH MATERIALIZED VIEW %s', 'ANALYZE %s']) WITH ORDINALITY c (command, part)
        WHERE kind = 'materialized view' AND (SELECT relispopulated FROM pg_class WHERE oid = object)
    ) s (statement, part, fills)
    ORDER BY fills, depth, catalog, object, part
$$;

-- Gives a partition's part of an index its name back. When ALTER TABLE rebuilds the index of a partitioned table, it
-- names those of the partitions afresh.
CREATE FUNCTION shardid._rename_partition_index(partition regclass, root_index regclass, name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    index regclass;
BEGIN
    FOR index IN
        SELECT c.oid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
        WHERE i.indrelid = partition AND pg_partition_root(c.oid) = root_index AND c.relname <> name
    LOOP
        EXECUTE format('ALTER INDEX %s RENAME TO %I', index, name);
    END LOOP;
END $$;

-- The steps that drop the foreign keys between tables that widen, and that add them again. Left to ALTER TABLE, each
-- would be made and checked twice, the first time between different types, which a temporal key does not allow.
CREATE FUNCTION shardid._foreign_key_steps(columns shardid._column[])
RETURNS TABLE (statement text, locked regclass[], drops boolean, scans boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement, ARRAY[conrelid, confrelid]::regclass[], part = 1, part = 2 AND convalidated
    FROM shardid._column_constraints(columns) c, LATERAL (
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname), 1
        UNION ALL SELECT shardid._definition('pg_constraint'::regclass, c.oid), 2
        UNION ALL SELECT shardid._comments('pg_constraint'::regclass, c.oid, 0), 3) steps (statement, part)
    WHERE contype = 'f' AND conparentid = 0 AND conrelid <> confrelid
      AND conrelid IN (SELECT relation FROM unnest(columns)) AND confrelid IN (SELECT relation FROM unnest(columns))
    ORDER BY c.oid, part
$$;

-- The steps that make a set of columns bigint, with one rewrite for each table.
CREATE FUNCTION shardid._widening_steps(columns shardid._column[])
RETURNS TABLE (statement text, locked regclass[], rewrites boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH widened AS (
        SELECT attrelid::regclass AS relation, string_agg(
            format('ALTER COLUMN %I TYPE %s', attname, shardid._wide_type(atttypid)), ', ' ORDER BY attnum) AS changes
        FROM shardid._attributes(columns) WHERE attinhcount = 0 GROUP BY attrelid
    ), linked AS (
        -- A foreign key on a widened column is made anew, which locks the table at its other end.
        SELECT relation::regclass, array_agg(DISTINCT other::regclass) AS others
        FROM shardid._column_constraints(columns),
             LATERAL (VALUES (conrelid, confrelid), (confrelid, conrelid)) ends (relation, other)
        WHERE contype = 'f' AND conrelid <> confrelid GROUP BY relation
    )
    SELECT statement, locked, rewrites FROM (
        SELECT 1, relation::oid, 0::bigint, format('ALTER TABLE %s %s', relation, changes),
               ARRAY(SELECT shardid._table_tree(relation)) || others, true
        FROM widened LEFT JOIN linked USING (relation)
        UNION ALL
        -- What a rebuilt index loses: its statistics targets, and on a partition all that was its own.
        SELECT 2, index::oid, part, statement, ARRAY[i.indrelid::regclass], false
        FROM shardid._column_indexes(columns) index
        JOIN pg_index i ON i.indexrelid = index JOIN pg_class c ON c.oid = index, LATERAL (
            SELECT format('SELECT shardid._rename_partition_index(%L::regclass, %L::regclass, %L::name)',
                          i.indrelid::regclass, pg_partition_root(index), c.relname), -1
            WHERE c.relispartition
            UNION ALL
            -- It also gains its parent's comment.
            SELECT format('COMMENT ON INDEX %s IS NULL', index), 0
            WHERE c.relispartition AND obj_description(pg_partition_root(index), 'pg_class') IS NOT NULL
            UNION ALL
            SELECT * FROM shardid._index_properties(index) WITH ORDINALITY
            WHERE c.relispartition OR c.relkind = 'I'
               OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0)
        ) s (statement, part)
    ) steps (phase, subject, part, statement, locked, rewrites)
    ORDER BY phase, subject, part
$$;

-- The functions that open sessions must compile again after a widening, with a statement that makes them. A session
-- keeps the types that it first saw in a PL/pgSQL function, for NEW.id as for users.id%TYPE, and would fail on every
-- later call. Any ALTER makes all sessions compile the function again, so this one changes nothing.
CREATE FUNCTION shardid._compiled_functions(columns shardid._column[])
RETURNS TABLE (tbl regclass, object text, statement text, allowed boolean, is_trigger boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.tbl, pg_describe_object('pg_proc'::regclass, p.oid, 0),
           format('ALTER ROUTINE %s SECURITY %s', p.oid::regprocedure,
                  CASE WHEN prosecdef THEN 'DEFINER' ELSE 'INVOKER' END),
           pg_has_role(proowner, 'USAGE') AND has_schema_privilege(pronamespace, 'USAGE'),
           p.oid IN (SELECT tgfoid FROM unnest(columns) JOIN pg_trigger ON tgrelid = relation)
           AND source ~* ('(?=\m(new|old)[.])' || shardid._name_pattern(names))
    FROM shardid._functions_near(columns || ARRAY(
             SELECT (object, NULL)::shardid._column FROM shardid._dependents(columns)
             WHERE kind IN ('view', 'materialized view'))) f
    JOIN pg_proc p ON p.oid = f.routine JOIN pg_language l ON l.oid = p.prolang
    WHERE l.lanname = 'plpgsql' ORDER BY p.oid
$$;
