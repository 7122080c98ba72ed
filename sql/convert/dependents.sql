-- The objects that must be dropped before columns change their type, and made again afterwards.
-- An object is named as pg_depend names it, by its catalog and its OID.

-- What depends directly on an object, or on one of its columns. A view stands for its own SELECT rule, and a relation
-- is also used through its row type.
CREATE FUNCTION shardid._users_of(catalog regclass, object oid, number smallint)
RETURNS TABLE (catalog regclass, object oid)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN view.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END::regclass,
           coalesce(view.ev_class, d.objid)
    FROM (SELECT catalog, object
          UNION ALL
          SELECT 'pg_type'::regclass, unnest(ARRAY[t.oid, t.typarray])
          FROM pg_class c JOIN pg_type t ON t.oid = c.reltype
          WHERE catalog = 'pg_class'::regclass AND c.oid = object AND number IS NULL) used (classid, objid),
    LATERAL (SELECT * FROM pg_depend WHERE (refclassid, refobjid) = (used.classid, used.objid) OFFSET 0) d
    LEFT JOIN LATERAL (SELECT oid, ev_class FROM pg_rewrite
                       WHERE d.classid = 'pg_rewrite'::regclass AND oid = d.objid AND ev_type = '1'
                       OFFSET 0) view ON true
    WHERE d.deptype <> 'i' AND (number IS NULL OR d.refobjsubid = number)
    EXCEPT SELECT catalog, object
$$;

-- A type, and the arrays and domains that are built on it.
CREATE FUNCTION shardid._types_over(row_type oid) RETURNS oid[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (type) AS (
        SELECT row_type
        UNION SELECT objid FROM found,
        LATERAL (SELECT * FROM pg_depend WHERE (refclassid, refobjid) = ('pg_type'::regclass, type) OFFSET 0) d
        WHERE classid = 'pg_type'::regclass
    )
    SELECT array_agg(type) FROM found
$$;

-- All that keeps a set of columns from changing its type. Each object is deeper than all that it uses. Only a circle
-- reaches the limit.
CREATE FUNCTION shardid._dependents(columns shardid._column[])
RETURNS TABLE (catalog regclass, object oid, kind text, depth integer, circular boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE row_users AS (
        SELECT type, u.* FROM pg_class c, unnest(shardid._types_over(c.reltype)) type,
                              shardid._users_of('pg_type'::regclass, type, NULL::int2) u
        WHERE c.oid IN (SELECT relation FROM unnest(columns))
    ), users AS (
        SELECT u.* FROM shardid._attributes(columns) a, shardid._users_of('pg_class'::regclass, attrelid, attnum) u
        UNION
        -- What makes a value of the row type, as NULL::users does, need not name a column. A function holds such a
        -- value only in a default or a parsed body, which PostgreSQL 13 has no column for.
        SELECT catalog, object FROM row_users LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (catalog, object)
        WHERE p.oid IS NULL OR p.pronargdefaults > 0 OR to_jsonb(p) ->> 'prosqlbody' IS NOT NULL
        UNION
        -- Before 15, PostgreSQL does not record which columns a query takes from a function that returns rows.
        SELECT u.* FROM row_users r JOIN pg_proc p ON (p.tableoid, p.oid, p.prorettype) = (r.catalog, r.object, r.type),
                        shardid._users_of(r.catalog, r.object, NULL::int2) u
        WHERE current_setting('server_version_num')::int < 150000
    ), found (catalog, object, depth) AS (
        -- ALTER TABLE itself makes indexes, constraints and defaults again.
        SELECT catalog, object, 1 FROM users
        WHERE catalog = ANY (
            '{pg_rewrite,pg_policy,pg_trigger,pg_proc,pg_publication_rel,pg_statistic_ext}'::regclass[])
           OR catalog = 'pg_class'::regclass AND (SELECT relkind IN ('v', 'm') FROM pg_class WHERE oid = object)
        UNION
        SELECT u.catalog, u.object, depth + 1 FROM found, shardid._users_of(found.catalog, found.object, NULL::int2) u
        WHERE depth < 100
    )
    SELECT catalog, object, type, max(depth), max(depth) = 100 FROM found, pg_identify_object(catalog, object, 0)
    WHERE NOT shardid._is_scaffolding(to_regnamespace(schema)::oid) GROUP BY catalog, object, type
$$;

-- Whether a schema is one in which an online conversion keeps its state or its copies.
CREATE FUNCTION shardid._is_scaffolding(namespace oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (namespace::regnamespace::text ~ '^shardid_(copy|online)_[0-9]+$') IS TRUE
$$;

-- The schemas that hold the application's objects.
CREATE FUNCTION shardid._users_schemas() RETURNS SETOF oid
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid FROM pg_namespace
    WHERE nspname NOT IN ('pg_catalog', 'pg_toast', 'information_schema', 'shardid')
      AND NOT shardid._is_scaffolding(oid)
$$;

-- The table or view that an object is, or is part of.
CREATE FUNCTION shardid._relation_of(catalog regclass, object oid) RETURNS regclass
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN coalesce(
        (SELECT min(refobjid) FROM pg_depend
         WHERE (classid, objid, refclassid) = (catalog, object, 'pg_class'::regclass) AND deptype IN ('a', 'i')),
        CASE WHEN catalog = 'pg_class'::regclass THEN object END)::regclass;
END $$;

-- The role that may drop an object.
CREATE FUNCTION shardid._owner_of(catalog regclass, object oid) RETURNS regrole
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE catalog
        WHEN 'pg_proc'::regclass THEN (SELECT proowner FROM pg_proc WHERE oid = object)
        WHEN 'pg_statistic_ext'::regclass THEN (SELECT stxowner FROM pg_statistic_ext WHERE oid = object)
        WHEN 'pg_publication_rel'::regclass THEN
            (SELECT pubowner FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.oid = object)
        ELSE (SELECT relowner FROM pg_class WHERE oid = (SELECT shardid._relation_of(catalog, object)))
    END::regrole;
END $$;
