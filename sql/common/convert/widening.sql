-- The columns that must become bigint for a key to hold IDs, and what stands in their way.

CREATE FUNCTION shardid._reached_columns(tbl pg_catalog.regclass, key pg_catalog.name)
RETURNS TABLE (relation pg_catalog.regclass, column_name pg_catalog.name, number pg_catalog.int2, inherited pg_catalog.bool)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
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

CREATE FUNCTION shardid._narrow_columns(tbl pg_catalog.regclass, key pg_catalog.name)
RETURNS TABLE (relation pg_catalog.regclass, column_name pg_catalog.name, number pg_catalog.int2, inherited pg_catalog.bool)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT r.* FROM shardid._reached_columns(tbl, key) r JOIN pg_attribute a ON (a.attrelid, a.attnum) = (r.relation, r.number)
    WHERE shardid._base_type(a.atttypid) IN ('int2'::regtype, 'int4'::regtype)
$$;
COMMENT ON FUNCTION shardid._narrow_columns IS 'The columns narrower than bigint that a key''s values reach';

CREATE FUNCTION shardid._widening_blockers(relation pg_catalog.regclass, number pg_catalog.int2)
RETURNS TABLE (cause pg_catalog.text, cure pg_catalog.text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT blocker.* FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid,
    LATERAL (
        SELECT format('is used by %s', coalesce(pg_describe_object('pg_class'::regclass, view.ev_class, 0),
                                                pg_describe_object(d.classid, d.objid, d.objsubid))),
               'Drop what uses the column, convert, and create it again, all in one transaction.'
        FROM pg_depend d
        LEFT JOIN pg_rewrite view ON d.classid = 'pg_rewrite'::regclass AND view.oid = d.objid AND view.ev_type = '1'
        WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = c.oid AND d.refobjsubid = number
          AND (d.classid = ANY ('{pg_rewrite,pg_trigger,pg_policy,pg_proc,pg_publication_rel}'::regclass[])
               -- A generated column depends through itself before PostgreSQL 15, and through its expression since.
               OR d.classid = 'pg_class'::regclass AND d.objsubid <> 0
               OR d.classid = 'pg_attrdef'::regclass AND d.objid IN (SELECT oid FROM pg_attrdef WHERE adrelid = c.oid AND adnum <> number))
        UNION ALL
        SELECT 'is in the partition key', 'A partition key cannot change its type: copy the rows to a table whose key is bigint.'
        FROM pg_depend d
        WHERE c.relkind = 'p' AND d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.objsubid = number
          AND d.refobjid = c.oid AND d.deptype = 'i'
        UNION ALL
        SELECT format('is of the domain %s', a.atttypid::regtype), 'Change the column to bigint, or to a domain over bigint, first.'
        WHERE a.atttypid <> shardid._base_type(a.atttypid)
        UNION ALL
        SELECT format('is stored, as part of its row type, in %s', holder.oid::regclass),
               'Change the type of the column that holds such rows first.'
        FROM pg_type row_type
        JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = ANY (ARRAY[row_type.oid, row_type.typarray])
        JOIN pg_class holder ON (d.classid, d.objid) = ('pg_class'::regclass, holder.oid)
        WHERE row_type.oid = c.reltype AND d.objsubid > 0 AND holder.relkind IN ('r', 'p', 'm')
        UNION ALL
        SELECT format('comes from the type %s', c.reloftype::regtype), 'Widen it with ALTER TYPE ... CASCADE first.'
        WHERE c.reloftype <> 0
        UNION ALL
        SELECT 'is stored on another server', 'Widen the column there, and then here with ALTER TABLE.'
        WHERE c.relkind = 'f'
        UNION ALL
        SELECT format('belongs to %s', c.relowner::regrole), 'Convert as a role that owns every table to be widened.'
        WHERE NOT pg_has_role(c.relowner, 'USAGE')
    ) blocker
    WHERE c.oid = relation AND a.attnum = number
$$;
COMMENT ON FUNCTION shardid._widening_blockers IS 'Why a column cannot become bigint, and the cures';

CREATE FUNCTION shardid._check_widening(tbl pg_catalog.regclass, key pg_catalog.name) RETURNS pg_catalog.void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    causes text;
    cures text;
BEGIN
    SELECT string_agg(DISTINCT format('Column %I of %s %s.', column_name, relation, cause), E'\n'), string_agg(DISTINCT cure, E'\n')
    INTO causes, cures
    FROM shardid._narrow_columns(tbl, key), shardid._widening_blockers(relation, number);
    IF causes IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot widen column %I of %s, and those that refer to it, to bigint', key, tbl),
            DETAIL = causes,
            HINT = cures;
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_widening IS 'Refuses a widening with everything that blocks it';
