-- The columns that must become bigint for keys to hold IDs, and their indexes and constraints. A set of
-- columns is passed as two arrays of the same length, of tables and of names.

CREATE FUNCTION shardid._reached_columns(tbl pg_catalog.regclass, key pg_catalog.name)
RETURNS TABLE (relation pg_catalog.regclass, column_name pg_catalog.name, number pg_catalog.int2, inherited pg_catalog.bool)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE reached (relid, name) AS (
        SELECT tbl::oid, key
        UNION
        SELECT next.* FROM reached
        JOIN pg_attribute a ON (a.attrelid, a.attname) = (reached.relid, reached.name),
        LATERAL (
            -- pg_depend has the index that pg_constraint lacks, which counts with many partitions.
            SELECT c.conrelid, referencing.attname
            FROM pg_depend d
            JOIN pg_constraint c ON (d.classid, d.objid) = ('pg_constraint'::regclass, c.oid)
            JOIN pg_attribute referencing
              ON (referencing.attrelid, referencing.attnum) = (c.conrelid, c.conkey[array_position(c.confkey, a.attnum)])
            WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum) AND c.confrelid = d.refobjid
            UNION ALL
            SELECT inhrelid, a.attname FROM pg_inherits WHERE inhparent = a.attrelid
            UNION ALL
            -- An inherited column can only be widened through its parent.
            SELECT inhparent, a.attname FROM pg_inherits WHERE inhrelid = a.attrelid
        ) next
    )
    SELECT a.attrelid::regclass, a.attname, a.attnum, a.attinhcount > 0
    FROM reached JOIN pg_attribute a ON (a.attrelid, a.attname) = (reached.relid, reached.name)
$$;
COMMENT ON FUNCTION shardid._reached_columns IS 'The columns that a key''s values reach';

CREATE FUNCTION shardid._narrow_columns(tables pg_catalog.regclass[], keys pg_catalog.name[], OUT relations pg_catalog.regclass[], OUT columns pg_catalog.name[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(relation ORDER BY relation, number), '{}'), coalesce(array_agg(column_name ORDER BY relation, number), '{}')
    FROM (SELECT DISTINCT r.* FROM unnest(tables, keys) k (tbl, key), shardid._reached_columns(k.tbl, k.key) r) reached
    WHERE shardid._is_narrow((SELECT atttypid FROM pg_attribute WHERE (attrelid, attnum) = (relation, number)))
$$;
COMMENT ON FUNCTION shardid._narrow_columns IS 'The columns narrower than bigint that the values of keys reach';

CREATE FUNCTION shardid._attributes(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS SETOF pg_catalog.pg_attribute
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.* FROM unnest(relations, columns) c (relation, name) JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.name)
$$;
COMMENT ON FUNCTION shardid._attributes IS 'The catalog''s rows for a set of columns';

CREATE FUNCTION shardid._column_indexes(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS SETOF pg_catalog.regclass
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT i.indexrelid::regclass
    FROM shardid._attributes(relations, columns) a JOIN pg_index i ON i.indrelid = a.attrelid
    WHERE a.attnum = ANY (i.indkey) OR EXISTS (
        SELECT FROM pg_depend d
        WHERE (d.classid, d.objid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, i.indexrelid, a.attrelid, a.attnum))
$$;
COMMENT ON FUNCTION shardid._column_indexes IS 'The indexes that use any of a set of columns';

CREATE FUNCTION shardid._column_constraints(relations pg_catalog.regclass[], columns pg_catalog.name[]) RETURNS SETOF pg_catalog.pg_constraint
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.* FROM (
        SELECT d.objid FROM shardid._attributes(relations, columns) a
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
        WHERE d.classid = 'pg_constraint'::regclass
        UNION
        SELECT d.objid FROM shardid._column_indexes(relations, columns) index
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, index)
        WHERE d.classid = 'pg_constraint'::regclass
    ) users JOIN pg_constraint c ON c.oid = users.objid
$$;
COMMENT ON FUNCTION shardid._column_constraints IS 'The constraints that use any of a set of columns, or an index on one';
