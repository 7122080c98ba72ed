-- What a conversion leaves as it is, and may break on a 64-bit key.

-- A name such as UserId as user_id.
CREATE FUNCTION shardid._snake_case(name name) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lower(regexp_replace(name, '([a-z0-9])([A-Z])', '\1_\2', 'g'))
$$;

-- The integer columns that seem to hold keys without a foreign key. A column is taken to hold a key if its name ends in
-- the key's own, as manager_staff_id does, or in that of its table, or if a column beside it names a type. When a whole
-- schema converts, any _id may.
CREATE FUNCTION shardid._loose_columns(keys shardid._column[], whole regnamespace)
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH endings AS MATERIALIZED (
        SELECT k.tbl, ending COLLATE "C" FROM unnest(keys) k (tbl, key) JOIN pg_class c ON c.oid = k.tbl,
             shardid._snake_case(c.relname) plural,
             unnest(ARRAY[nullif(shardid._snake_case(k.key), 'id'), plural || '_id', regexp_replace(plural, 's$', '') || '_id',
                          regexp_replace(plural, 'es$', '') || '_id', regexp_replace(plural, 'ies$', 'y') || '_id']) ending
    ), loose AS MATERIALIZED (
        SELECT a.attrelid, a.attnum, a.attname, a.atttypid, c.relnamespace, regexp_replace(shardid._snake_case(a.attname), '_ids$', '_id') AS name
        FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE c.relkind IN ('r', 'p', 'f') AND c.relnamespace::regnamespace::text !~ '^(pg_|information_schema$|shardid$)'
          AND a.attnum > 0 AND a.attinhcount = 0 AND a.atttypid = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
          AND shardid._referred_table(c.oid::regclass, a.attnum) IS NULL AND NOT shardid._is_generated(c.oid::regclass, a.attnum, false)
          AND (c.oid, a.attname) NOT IN (
              SELECT r.relation::oid, r.name FROM unnest(shardid._reached_columns(keys)) r)
          AND NOT shardid._is_scaffolding(c.relnamespace)
    ), named AS (
        SELECT attrelid, attnum, min(endings.tbl::text) AS holder
        FROM loose, string_to_array(name, '_') words, generate_subscripts(words, 1) first
        JOIN endings ON true WHERE ending = array_to_string(words[first:], '_')
        GROUP BY attrelid, attnum
    )
    SELECT attrelid::regclass, pg_describe_object('pg_class'::regclass, attrelid, attnum),
           format('column %I of %s may hold keys of %s, and with no foreign key it stays %s',
                  attname, attrelid::regclass, coalesce(holder, 'any table'), atttypid::regtype),
           format('If it does, run ALTER TABLE %s ALTER COLUMN %I TYPE %s, or add the foreign key before you convert.',
                  attrelid::regclass, attname, regexp_replace(atttypid::regtype::text, '^\w+', 'bigint'))
    FROM loose LEFT JOIN named USING (attrelid, attnum)
    WHERE holder IS NOT NULL OR name ~ '_id$' AND (relnamespace = whole OR EXISTS (
        SELECT FROM pg_attribute beside
        WHERE beside.attrelid = loose.attrelid
          AND shardid._snake_case(beside.attname) IN (regexp_replace(name, 'id$', 'type'), 'content_type_id')))
$$;

-- The casts and checks that may fail on 64-bit values in a set of columns.
CREATE FUNCTION shardid._expression_risks(columns shardid._column[])
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._relation_of(catalog, object), described, format('%s narrows a key in %s', described, narrowing),
           'Remove the cast, or cast to bigint.'
    FROM (SELECT * FROM shardid._stored_uses(columns)
          UNION ALL
          -- A view on a view is taken to call a key by the name that it has in its table.
          SELECT catalog, object, shardid._definition(catalog, object), ARRAY(SELECT DISTINCT name FROM unnest(columns))
          FROM shardid._dependents(columns) WHERE depth > 1) uses,
         pg_describe_object(catalog, object, 0) described, shardid._integer_cast(definition, names) narrowing
    -- Functions are read apart, and checks are either tried or listed below.
    WHERE narrowing IS NOT NULL AND catalog NOT IN ('pg_proc'::regclass, 'pg_constraint'::regclass)
    UNION
    -- A policy or a default often reads the present tenant or user from a setting. The default of a key itself is replaced.
    SELECT shardid._relation_of(catalog, object), described, format('%s may take a key from %s, which cannot hold a new ID', described, origin),
           'If it does, use bigint there.'
    FROM shardid._stored_uses(columns), pg_describe_object(catalog, object, 0) described, LATERAL (
        SELECT 'a cast to ' || type[1] FROM regexp_match(definition, '[)]::(integer|smallint)\M') type
        WHERE type IS NOT NULL AND shardid._integer_cast(definition, names) IS NULL
        UNION
        SELECT 'the result of ' || p.oid::regprocedure FROM pg_depend d JOIN pg_proc p ON (d.refclassid, d.refobjid) = ('pg_proc'::regclass, p.oid)
        WHERE (d.classid, d.objid) = (catalog, object) AND p.prorettype = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
    ) narrow (origin)
    WHERE catalog = 'pg_policy'::regclass
       OR catalog = 'pg_attrdef'::regclass AND (SELECT shardid._referred_table(adrelid::regclass, adnum) FROM pg_attrdef WHERE oid = object) IS NOT NULL
    UNION
    SELECT conrelid::regclass, pg_describe_object('pg_constraint'::regclass, oid, 0),
           format('check constraint %I of %s tests a key together with other columns', conname, conrelid::regclass),
           format('See that %s holds for values near 2^62.', pg_get_expr(conbin, conrelid))
    FROM shardid._column_constraints(columns)
    WHERE contype = 'c' AND cardinality(conkey) > 1 AND coninhcount = 0 AND conname !~ '^shardid_new_'
$$;

-- A row if a key has values below zero.
CREATE FUNCTION shardid._negative_keys(tbl regclass, key name, path text)
RETURNS TABLE (object text, problem text, cure text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_describe_object('pg_class'::regclass, tbl, attnum), format('table %s has negative keys, down to %s', tbl, lowest),
           format('The decoders and text forms refuse them. Give those rows new keys, or decode only where %I >= 0.', key)
    FROM pg_attribute, shardid._evaluate(format('SELECT pg_catalog.min(%I) FROM %s', key, tbl), path) lowest
    WHERE (attrelid, attname) = (tbl, key) AND lowest::bigint < 0
$$;

-- All that may break when keys take IDs near the given ones.
CREATE FUNCTION shardid._risks(keys shardid._column[], ids bigint[], whole regnamespace, path text)
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH held AS (
        SELECT * FROM shardid._reached_columns(keys) columns
    ), narrow AS MATERIALIZED (
        SELECT * FROM shardid._narrow_columns(keys) columns
    ), owned AS MATERIALIZED (
        -- These are read, and their checks are run, only for whoever may convert them.
        SELECT * FROM unnest(keys, ids) k (tbl, key, id) WHERE pg_has_role(shardid._owner_of('pg_class'::regclass, k.tbl::oid), 'USAGE')
    )
    SELECT risk.* FROM held, shardid._function_risks(columns, path) risk
    UNION SELECT risk.* FROM held, shardid._expression_risks(columns) risk
    UNION SELECT * FROM shardid._loose_columns(keys, whole)
    UNION SELECT risk.* FROM owned, shardid._neighbour_risks(tbl, key, id, path) risk
    UNION SELECT tbl, risk.* FROM owned, shardid._negative_keys(tbl, key, path) risk
    UNION
    SELECT relation, 'publication ' || quote_ident(p.pubname), format('logical replication will not widen the subscribers'' copies of %s', relation),
           'Change their columns to bigint first, or replication stops at the first new ID.'
    FROM narrow, unnest(columns)
    JOIN pg_publication_tables p ON format('%I.%I', p.schemaname, p.tablename) = relation::text
    UNION
    SELECT tbl, object, format('%s belongs to another role, and may fail in sessions that ran it before the conversion', object),
           format('Right after the conversion, have its owner run %s, or reconnect those sessions.', statement)
    FROM narrow, shardid._compiled_functions(columns) WHERE NOT allowed
    ORDER BY 3
$$;

-- Raises a warning from a query.
CREATE FUNCTION shardid._warn(problem text, cure text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE WARNING USING MESSAGE = problem, HINT = cure;
END $$;

-- shardid.convert_risks, given the caller's search_path.
CREATE FUNCTION shardid._convert_risks(schema regnamespace, path text)
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH found AS MATERIALIZED (SELECT * FROM shardid._schema_keys(schema)),
    chosen AS (
        SELECT array_agg((tbl, key)::shardid._column) AS keys,
               array_agg(@extschema@.id_floor(now(), coalesce(layout, shardid.layout()))) AS ids
        FROM (SELECT array_agg((tbl, key)::shardid._column) FROM found WHERE key IS NOT NULL) k (keys),
             shardid._key_layouts(k.keys, NULL::@extschema@.id_layout)
    ), narrow AS (SELECT columns FROM chosen, shardid._narrow_columns(keys) columns)
    SELECT tbl, 'table ' || tbl, problem, cure FROM found WHERE key IS NULL
    UNION ALL
    SELECT b.tbl, b.object, 'the conversion is refused, because ' || b.problem, b.cure FROM narrow, shardid._blockers(columns) b
    UNION ALL
    SELECT c.tbl, c.object, format('the conversion is refused, because %s passes %s to %s', c.object, argument, called), format('Create %s.', needed)
    FROM narrow, shardid._stored_integer_calls(columns) c
    UNION ALL
    SELECT risk.* FROM chosen, shardid._risks(keys, ids, schema, path) risk
$$;
