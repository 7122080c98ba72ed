-- The columns that must become bigint for keys to hold IDs, and their indexes and constraints. A set of
-- columns is passed as two arrays of the same length, of tables and of names.

-- The columns that a key's values reach.
CREATE FUNCTION shardid._reached_columns(tbl regclass, key name)
RETURNS TABLE (relation regclass, column_name name, number smallint, inherited boolean)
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

-- The columns narrower than bigint that the values of keys reach.
CREATE FUNCTION shardid._narrow_columns(tables regclass[], keys name[], OUT relations regclass[], OUT columns name[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(relation ORDER BY relation, number), '{}'), coalesce(array_agg(column_name ORDER BY relation, number), '{}')
    FROM (SELECT DISTINCT r.* FROM unnest(tables, keys) k (tbl, key), shardid._reached_columns(k.tbl, k.key) r) reached
    WHERE shardid._is_narrow((SELECT atttypid FROM pg_attribute WHERE (attrelid, attnum) = (relation, number)))
$$;

-- The catalog's rows for a set of columns.
CREATE FUNCTION shardid._attributes(relations regclass[], columns name[]) RETURNS SETOF pg_attribute
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.* FROM unnest(relations, columns) c (relation, name) JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.name)
$$;

-- The indexes that use any of a set of columns.
CREATE FUNCTION shardid._column_indexes(relations regclass[], columns name[]) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT i.indexrelid::regclass
    FROM shardid._attributes(relations, columns) a JOIN pg_index i ON i.indrelid = a.attrelid
    WHERE a.attnum = ANY (i.indkey) OR EXISTS (
        SELECT FROM pg_depend d
        WHERE (d.classid, d.objid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, i.indexrelid, a.attrelid, a.attnum))
$$;

-- The constraints that use any of a set of columns, or an index on one.
CREATE FUNCTION shardid._column_constraints(relations regclass[], columns name[]) RETURNS SETOF pg_constraint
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
