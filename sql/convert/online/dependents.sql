-- A copy has another OID than its table, so all that refers to the table is dropped and made again in the swap.

-- The tables of a set of columns, partitioned ones included.
CREATE FUNCTION shardid._tables_of(columns shardid._column[]) RETURNS regclass[]
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT DISTINCT relation FROM unnest(columns) ORDER BY 1)
$$;

-- Each object is deeper than all that it uses. Only a circle reaches the limit.
CREATE FUNCTION shardid._table_dependents(tables regclass[])
RETURNS TABLE (catalog regclass, object oid, kind text, depth integer, circular boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (catalog, object, depth) AS (
        SELECT 'pg_class'::regclass, tbl::oid, 0 FROM unnest(tables) tbl
        UNION
        SELECT 'pg_class'::regclass, sequence::oid, 0 FROM unnest(tables) tbl, shardid._table_sequences(tbl)
        WHERE identity IS NOT NULL
        UNION
        SELECT u.catalog, u.object, depth + 1
        FROM found, shardid._users_of(found.catalog, found.object, NULL::smallint) u,
             pg_identify_object(u.catalog, u.object, 0) named
        WHERE depth < 100
          AND NOT coalesce(named.schema ^@ 'shardid_copy_', named.identity ^@ 'for shardid_copy_')
          AND NOT (named.type = 'trigger' AND named.identity ^@ 'shardid_capture on ')
          -- A table's own parts come with its copy, and foreign keys have their own way.
          AND NOT (depth = 0 AND EXISTS (
              SELECT FROM pg_depend d
              WHERE (d.classid, d.objid, d.refclassid) = (u.catalog, u.object, 'pg_class'::regclass)
                AND d.classid IN ('pg_class'::regclass, 'pg_attrdef'::regclass, 'pg_constraint'::regclass)
                AND d.refobjid = found.object
              HAVING bool_or(d.deptype <> 'n') AND NOT bool_or(d.deptype = 'n' AND d.refobjsubid = 0)))
          AND NOT EXISTS (
              SELECT FROM pg_constraint
              WHERE u.catalog = 'pg_constraint'::regclass AND oid = u.object AND contype = 'f')
    )
    SELECT catalog, object, (pg_identify_object(catalog, object, 0)).type, max(depth), max(depth) = 100
    FROM found WHERE depth > 0 GROUP BY catalog, object
$$;

-- The foreign keys from and to tables, as they were declared.
CREATE FUNCTION shardid._foreign_keys(tables regclass[]) RETURNS SETOF pg_constraint
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND (conrelid = ANY (tables) OR confrelid = ANY (tables)) ORDER BY oid
$$;

-- The tables that a swap locks.
CREATE FUNCTION shardid._tables_around(tables regclass[]) RETURNS regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT unnest(tables)
                 UNION SELECT unnest(ARRAY[conrelid, confrelid])::regclass FROM shardid._foreign_keys(tables)
                 ORDER BY 1)
$$;

-- Drops a partitioned table's temporary check, also from tables that were detached from it or made LIKE it meanwhile.
CREATE FUNCTION shardid._drop_guard(guard name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tbl regclass;
BEGIN
    FOR tbl IN
        SELECT conrelid FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
        WHERE conname = guard AND coninhcount = 0 AND relpersistence <> 't' AND pg_has_role(relowner, 'USAGE')
    LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', tbl, guard);
    END LOOP;
END $$;

-- A foreign key comes back NOT VALID, which holds for every new write, and is validated `later`. A partitioned table
-- takes no such key before PostgreSQL 18, so its partitions get one each, and it adopts them once they are valid.
-- A new partition would have none until then, so a check keeps rows out of it, and these keys come first.
CREATE FUNCTION shardid._foreign_key_steps(tables regclass[])
RETURNS TABLE (statement text, later boolean, locks regclass[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE parts (id, target, adopts, depth) AS (
        SELECT k.oid, confrelid, relkind = 'p' AND current_setting('server_version_num')::int < 180000, 0
        FROM shardid._foreign_keys(tables) k JOIN pg_class c ON c.oid = conrelid
        UNION ALL
        SELECT k.oid, target, relkind = 'p', depth + 1
        FROM parts JOIN pg_constraint k ON k.conparentid = id AND k.confrelid = target
        JOIN pg_class c ON c.oid = conrelid WHERE adopts
    )
    SELECT s.statement, s.later, s.locks
    FROM parts JOIN pg_constraint k ON k.oid = id, CAST(conrelid AS regclass) tbl,
    shardid._definition('pg_constraint'::regclass, id) definition, format('shardid_awaits_foreign_key_%s', id) guard,
    LATERAL (SELECT string_agg('; ' || remark, '')
             FROM shardid._comments('pg_constraint'::regclass, id, 0) remark) r (remarks),
    LATERAL (
        SELECT 1, concat(definition, CASE WHEN convalidated THEN ' NOT VALID' END, remarks), false, NULL::regclass[]
        WHERE NOT adopts
        UNION ALL
        -- A subscription writes rows whose tableoid is 0.
        SELECT 1, format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (tableoid = ANY (%L::regclass[])) NOT VALID',
                         tbl, guard, 0::regclass || ARRAY(SELECT shardid._table_tree(tbl))), false, NULL
        WHERE adopts AND depth = 0
        UNION ALL
        SELECT 2, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', tbl, conname), true, NULL
        WHERE NOT adopts AND (convalidated OR depth > 0)
        UNION ALL
        SELECT 3, concat(definition, remarks), true, ARRAY[tbl, target::regclass] WHERE adopts AND depth = 0
        UNION ALL
        SELECT 4, format('SELECT shardid._drop_guard(%L::name)', guard), true, ARRAY[tbl] WHERE adopts AND depth = 0
    ) s (phase, statement, later, locks)
    ORDER BY phase = 2 AND depth = 0, phase, id
$$;
