-- The columns that must become bigint for keys to hold IDs, and their indexes and constraints.

-- The catalog's rows for a set of columns.
CREATE FUNCTION shardid._attributes(columns shardid._column[]) RETURNS SETOF pg_attribute
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT a.* FROM unnest(columns) c JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.name)
$$;

-- Columns, with all that their values reach through foreign keys and inheritance.
CREATE FUNCTION shardid._reached_columns(columns shardid._column[]) RETURNS shardid._column[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    result shardid._column[];
BEGIN
    WITH RECURSIVE reached (relid, name) AS (
        SELECT relation::oid, name FROM unnest(columns)
        UNION
        SELECT next.* FROM reached,
        LATERAL (SELECT * FROM pg_attribute WHERE (attrelid, attname) = (reached.relid, reached.name) OFFSET 0) a,
        LATERAL (
            -- pg_depend has the index that pg_constraint lacks, which counts with many partitions.
            SELECT c.conrelid, referring.attname
            FROM pg_depend d
            JOIN pg_constraint c ON (d.classid, d.objid, d.refobjid) = ('pg_constraint'::regclass, c.oid, c.confrelid)
            JOIN pg_attribute referring
              ON (referring.attrelid, referring.attnum) = (c.conrelid, c.conkey[array_position(c.confkey, a.attnum)])
            WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
            UNION ALL
            SELECT inhrelid, a.attname FROM pg_inherits WHERE inhparent = a.attrelid
            UNION ALL
            -- An inherited column can only be widened through its parent.
            SELECT inhparent, attname FROM pg_inherits JOIN pg_attribute ON (attrelid, attname) = (inhparent, a.attname)
            WHERE inhrelid = a.attrelid
        ) next
    )
    SELECT array_agg((relid, name)::shardid._column ORDER BY relid, name) INTO result FROM reached;
    RETURN coalesce(result, '{}');
END $$;

-- Those of the reached columns that are narrower than bigint.
CREATE FUNCTION shardid._narrow_columns(columns shardid._column[]) RETURNS shardid._column[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT (attrelid, attname)::shardid._column FROM shardid._attributes(shardid._reached_columns(columns))
                 WHERE shardid._is_narrow(atttypid) ORDER BY attrelid, attnum)
$$;

-- A column's NOT NULL constraint, which has a row from PostgreSQL 18 on.
CREATE FUNCTION shardid._not_null(relation regclass, name name) RETURNS SETOF pg_constraint
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT k.* FROM pg_attribute JOIN pg_constraint k ON (conrelid, contype, conkey) = (attrelid, 'n', ARRAY[attnum])
    WHERE (attrelid, attname) = (relation, name)
$$;

-- The indexes that use any of a set of columns.
CREATE FUNCTION shardid._column_indexes(columns shardid._column[]) RETURNS SETOF regclass
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT i.indexrelid::regclass
    FROM shardid._attributes(columns) a JOIN pg_index i ON i.indrelid = a.attrelid
    WHERE a.attnum = ANY (i.indkey) OR EXISTS (
        SELECT FROM pg_depend d
        WHERE (d.classid, d.objid, d.refobjid, d.refobjsubid)
            = ('pg_class'::regclass, i.indexrelid, a.attrelid, a.attnum))
$$;

-- The constraints that use any of a set of columns, or an index on one.
CREATE FUNCTION shardid._column_constraints(columns shardid._column[]) RETURNS SETOF pg_constraint
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.* FROM (
        SELECT d.objid FROM shardid._attributes(columns) a
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, a.attrelid, a.attnum)
        WHERE d.classid = 'pg_constraint'::regclass
        UNION
        SELECT d.objid FROM shardid._column_indexes(columns) index
        JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, index)
        WHERE d.classid = 'pg_constraint'::regclass
    ) users JOIN pg_constraint c ON c.oid = users.objid
$$;
