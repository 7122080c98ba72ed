-- The objects that must be dropped before columns change their type, and made again afterwards.
-- An object is named as pg_depend names it, by its catalog and its OID.

-- What depends directly on an object, or on one of its columns. A view stands for its own SELECT rule, and a relation
-- is also used through its row type.
CREATE FUNCTION shardid._users_of(catalog regclass, object oid, number smallint)
RETURNS TABLE (catalog regclass, object oid)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN view.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END::regclass, coalesce(view.ev_class, d.objid)
    FROM (SELECT catalog, object
          UNION ALL
          SELECT 'pg_type'::regclass, unnest(ARRAY[t.oid, t.typarray]) FROM pg_class c JOIN pg_type t ON t.oid = c.reltype
          WHERE catalog = 'pg_class'::regclass AND c.oid = object AND number IS NULL) used (classid, objid),
    LATERAL (SELECT * FROM pg_depend WHERE (refclassid, refobjid) = (used.classid, used.objid) OFFSET 0) d
    LEFT JOIN LATERAL (SELECT oid, ev_class FROM pg_rewrite
                       WHERE d.classid = 'pg_rewrite'::regclass AND oid = d.objid AND ev_type = '1' OFFSET 0) view ON true
    WHERE d.deptype <> 'i' AND (number IS NULL OR d.refobjsubid = number)
    EXCEPT SELECT catalog, object
$$;

-- The parsed form of a view, rule, policy, trigger or function, which alone tells its expressions' types.
CREATE FUNCTION shardid._stored_tree(catalog regclass, object oid) RETURNS SETOF text
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT ev_action::text FROM pg_rewrite
    WHERE catalog = 'pg_rewrite'::regclass AND oid = object OR catalog = 'pg_class'::regclass AND ev_class = object AND ev_type = '1'
    UNION ALL SELECT concat(polqual, polwithcheck) FROM pg_policy WHERE catalog = 'pg_policy'::regclass AND oid = object
    UNION ALL SELECT tgqual::text FROM pg_trigger WHERE catalog = 'pg_trigger'::regclass AND oid = object
    -- PostgreSQL 13 has no prosqlbody.
    UNION ALL SELECT concat(proargdefaults, to_jsonb(p) ->> 'prosqlbody') FROM pg_proc p WHERE catalog = 'pg_proc'::regclass AND oid = object
$$;

-- A type, and the arrays and domains that are built on it.
CREATE FUNCTION shardid._types_over(row_type oid) RETURNS oid[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (type) AS (
        SELECT row_type
        UNION SELECT objid FROM found, LATERAL (SELECT * FROM pg_depend WHERE (refclassid, refobjid) = ('pg_type'::regclass, type) OFFSET 0) d
        WHERE classid = 'pg_type'::regclass
    )
    SELECT array_agg(type) FROM found
$$;

-- Whether an object's printed definition lists the columns of a row type by position. PostgreSQL prints a function in
-- FROM with a name for each column of its result, and ROW and a row's literal with a value for each. Those lists go by
-- position. A constant of 16 bytes is an empty array.
CREATE FUNCTION shardid._lists_columns_of(catalog regclass, object oid, row_type oid) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM shardid._stored_tree(catalog, object) tree
        WHERE tree ~ format('(:funcexpr [{]\w+ (:funcid \d+ )?:\w+type|:row_typeid) (%1$s) '
                            '|:consttype (%1$s) [^{}]*:constisnull false :location \S+ :constvalue (?!16 )',
                            array_to_string(shardid._types_over(row_type), '|')))
$$;

-- All that keeps a set of columns from changing its type. Each object is deeper than all that it uses. Only a circle
-- reaches the limit.
CREATE FUNCTION shardid._dependents(relations regclass[], columns name[])
RETURNS TABLE (catalog regclass, object oid, kind text, depth integer, circular boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE found (catalog, object, depth) AS (
        SELECT u.catalog, u.object, 1
        FROM shardid._attributes(relations, columns) a, shardid._users_of('pg_class'::regclass, a.attrelid, a.attnum) u
        WHERE u.catalog = ANY ('{pg_rewrite,pg_policy,pg_proc,pg_publication_rel,pg_statistic_ext}'::regclass[])
           -- An online conversion drops its own trigger.
           OR u.catalog = 'pg_trigger'::regclass AND (SELECT tgname !~ '^~shardid_new_' FROM pg_trigger WHERE oid = u.object)
           OR u.catalog = 'pg_class'::regclass AND (SELECT relkind IN ('v', 'm') FROM pg_class WHERE oid = u.object)
        UNION
        -- What makes a value of the row type, as NULL::users does, need not name a column.
        SELECT u.catalog, u.object, 1
        FROM pg_class c, shardid._types_over(c.reltype) types, unnest(types) type, shardid._users_of('pg_type'::regclass, type, NULL::int2) u,
             shardid._stored_tree(u.catalog, u.object) tree
        WHERE c.oid = ANY (relations) AND tree ~ format(':(consttype|row_typeid|array_typeid|resulttype) (%s) ', array_to_string(types, '|'))
        UNION
        -- Before 15, PostgreSQL does not record which columns a query takes from a function that returns a table's rows.
        SELECT u.catalog, u.object, 1
        FROM pg_class c, LATERAL (
            SELECT * FROM shardid._users_of('pg_class'::regclass, c.oid, NULL::int2)
            UNION SELECT u.* FROM unnest(shardid._types_over(c.reltype)) type, shardid._users_of('pg_type'::regclass, type, NULL::int2) u
        ) near, LATERAL (
            SELECT near.* UNION SELECT * FROM shardid._users_of(near.catalog, near.object, NULL::int2) WHERE near.catalog = 'pg_proc'::regclass) u
        WHERE current_setting('server_version_num')::int < 150000 AND c.oid = ANY (relations)
          AND shardid._lists_columns_of(u.catalog, u.object, c.reltype)
        UNION
        SELECT u.catalog, u.object, depth + 1 FROM found, shardid._users_of(found.catalog, found.object, NULL::int2) u WHERE depth < 100
    )
    SELECT catalog, object, (pg_identify_object(catalog, object, 0)).type, max(depth), max(depth) = 100 FROM found GROUP BY catalog, object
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
