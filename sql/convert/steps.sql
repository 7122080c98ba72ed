-- The statements that change definitions. There are none for what is already as it should be.

-- The steps that give a key its new default.
CREATE FUNCTION shardid._default_steps(tbl regclass, key name, new_default text)
RETURNS TABLE (statement text, lock text, relations regclass[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- PostgreSQL prints a default with other casts and brackets than it was written with.
    noise CONSTANT text := '::bigint|::text|[()'']';
    tree CONSTANT regclass[] := ARRAY(SELECT shardid._table_tree(tbl));
BEGIN
    -- An identity column takes no default. From PostgreSQL 17 a partition shares its parent's identity.
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY', c.oid::regclass, key), 'ACCESS EXCLUSIVE', ARRAY[c.oid::regclass]
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.oid = ANY (tree) AND a.attname = key AND a.attidentity <> ''
      AND NOT (c.relispartition AND current_setting('server_version_num')::int >= 170000);

    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', tbl, key, new_default), 'ACCESS EXCLUSIVE', tree
    WHERE EXISTS (
        SELECT FROM pg_attribute a LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        WHERE a.attrelid = ANY (tree) AND a.attname = key
          AND regexp_replace(pg_get_expr(d.adbin, d.adrelid), noise, '', 'g') IS DISTINCT FROM regexp_replace(new_default, noise, '', 'g'));

    -- Others may use a serial's sequence, so it stays. Tools that find it through the column would
    -- read currval from it, or set it to an ID that it cannot hold.
    RETURN QUERY
    SELECT format('ALTER SEQUENCE %s OWNED BY NONE', owned), 'SHARE ROW EXCLUSIVE', ARRAY[owned]
    FROM unnest(tree) member, shardid._owned_sequences(member, key) owned;
END $$;

-- The sequences that a column owns, as a serial does.
CREATE FUNCTION shardid._owned_sequences(tbl regclass, column_name name) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT d.objid::regclass
    FROM pg_attribute a JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
    WHERE (a.attrelid, a.attname) = (tbl, column_name) AND (d.classid, d.deptype) = ('pg_class'::regclass, 'a')
      AND (SELECT relkind FROM pg_class WHERE oid = d.objid) = 'S';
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

-- The steps that make a set of columns bigint, with one rewrite for each table.
CREATE FUNCTION shardid._widening_steps(columns shardid._column[])
RETURNS TABLE (statement text, locked regclass[], rewrites boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement, locked, rewrites FROM (
        -- A foreign key on a widened column is made anew, which locks the table at its other end.
        SELECT 1, relation::oid, 0::bigint, format('ALTER TABLE %s %s', relation, changes), ARRAY(
                   SELECT shardid._table_tree(relation)
                   UNION SELECT unnest(ARRAY[conrelid, confrelid])::regclass
                         FROM shardid._column_constraints(own) WHERE contype = 'f'
                   ORDER BY 1), true
        FROM (SELECT attrelid::regclass, array_agg((attrelid, attname)::shardid._column),
                     string_agg(format('ALTER COLUMN %I TYPE %s', attname, shardid._wide_type(atttypid)), ', ' ORDER BY attnum)
              FROM shardid._attributes(columns) WHERE attinhcount = 0 GROUP BY attrelid) widened (relation, own, changes)
        UNION ALL
        -- What a rebuilt index loses: its statistics targets, and on a partition all that was its own.
        SELECT 2, index::oid, part, statement, ARRAY[i.indrelid::regclass], false
        FROM shardid._column_indexes(columns) index JOIN pg_index i ON i.indexrelid = index JOIN pg_class c ON c.oid = index,
        LATERAL (
            SELECT format('SELECT shardid._rename_partition_index(%L::regclass, %L::regclass, %L::name)',
                          i.indrelid::regclass, pg_partition_root(index), c.relname), 0
            WHERE c.relispartition
            UNION ALL
            SELECT * FROM shardid._index_properties(index) WITH ORDINALITY
            WHERE c.relispartition OR c.relkind = 'I' OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0)
        ) s (statement, part)
    ) steps (phase, subject, part, statement, locked, rewrites)
    ORDER BY phase, subject, part
$$;
