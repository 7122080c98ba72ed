-- Finding a key in the text of a definition or a function. PostgreSQL records no more than which
-- columns an object uses, and of most functions not even that, so this goes by names.

-- A regular expression for any of these names, quoted or qualified or not.
CREATE FUNCTION shardid._name_pattern(names name[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '(?:[\w"]+[.])?"?(?<!\w)(?:' || string_agg(DISTINCT regexp_replace(name, '(\W)', '\\\1', 'g'), '|') || ')(?!\w)"?'
    FROM unnest(names) name
$$;

-- The first cast of one of these columns to a narrow integer, or null.
CREATE FUNCTION shardid._integer_cast(source text, columns name[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (regexp_match(source, format('([(]?%1$s[)]?\s*::\s*%2$s|\mcast\s*[(]\s*%1$s\s+as\s+%2$s[)]?)',
                                        shardid._name_pattern(columns), '(?:integer|int[24]?|smallint)\M'), 'i'))[1]
$$;

-- The calls that pass one of these columns to a function with no version for bigint.
CREATE FUNCTION shardid._integer_calls(source text, columns name[])
RETURNS TABLE (called regprocedure, argument text, needed text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid::regprocedure, btrim(argument), format('%s.%I(%s)', p.pronamespace::regnamespace, p.proname, (
        SELECT string_agg(CASE WHEN n = position THEN 'bigint' ELSE type::regtype::text END, ', ' ORDER BY n)
        FROM unnest(p.proargtypes) WITH ORDINALITY types (type, n)))
    FROM regexp_matches(source, '(\w+)"?\s*[(]([^()]*)[)]', 'g') call,
         unnest(string_to_array(call[2], ',')) WITH ORDINALITY arguments (argument, position),
         LATERAL (SELECT * FROM pg_proc WHERE proname IN (call[1]::name, lower(call[1])::name) OFFSET 0) p
    WHERE argument ~* ('^\s*' || shardid._name_pattern(columns) || '\s*$')
      AND p.proargtypes[position - 1] IN ('int2'::regtype, 'int4'::regtype)
      AND NOT EXISTS (
          SELECT FROM pg_proc wider JOIN pg_type t ON t.oid = wider.proargtypes[position - 1]
          WHERE (wider.proname, wider.pronamespace) = (p.proname, p.pronamespace)
            AND (t.typtype = 'p' OR t.oid = ANY ('{int8,numeric,float8}'::regtype[])))
$$;

-- The objects that use a set of columns, with their text and the columns that each uses.
CREATE FUNCTION shardid._stored_uses(columns shardid._column[])
RETURNS TABLE (catalog regclass, object oid, definition text, names name[])
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT u.catalog, u.object, shardid._definition(u.catalog, u.object), array_agg(a.attname)
    FROM shardid._attributes(columns) a, shardid._users_of('pg_class'::regclass, a.attrelid, a.attnum) u
    GROUP BY u.catalog, u.object
$$;

-- The calls in views, indexes and the like that would not resolve after a widening.
CREATE FUNCTION shardid._stored_integer_calls(columns shardid._column[])
RETURNS TABLE (tbl regclass, object text, called regprocedure, argument text, needed text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._relation_of(catalog, object), pg_describe_object(catalog, object, 0), call.*
    FROM shardid._stored_uses(columns), shardid._integer_calls(definition, names) call
    -- This tells a call from the other places where a list of columns follows a name.
    WHERE EXISTS (
        SELECT FROM pg_depend d WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, call.called)
        AND ((d.classid, d.objid) = (catalog, object)
             OR d.classid = 'pg_rewrite'::regclass AND d.objid IN (SELECT oid FROM pg_rewrite WHERE ev_class = object)))
$$;
