-- The functions that would fail on a 64-bit key.

-- The functions that name a table or are its trigger, with its columns from a set.
CREATE FUNCTION shardid._functions_near(columns shardid._column[])
RETURNS TABLE (routine oid, tbl regclass, source text, names name[])
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH routines AS MATERIALIZED (
        SELECT p.oid, regexp_replace(pg_get_functiondef(p.oid), '--[^\n]*', '', 'g') AS source
        FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
        WHERE l.lanname NOT IN ('c', 'internal') AND p.pronamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema', 'shardid')
          AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
          -- An online conversion drops its own.
          AND p.proname !~ '^shardid_new_' AND NOT shardid._is_scaffolding(p.pronamespace)
    ), held AS MATERIALIZED (
        SELECT relation, name, lower(c.relname) COLLATE "C" AS table_name
        FROM unnest(columns) JOIN pg_class c ON c.oid = relation
    ), mentions AS (
        SELECT r.oid, relation, name
        FROM (SELECT DISTINCT oid, word[1] COLLATE "C" AS word
              FROM routines, LATERAL (SELECT regexp_matches(lower(source), '(\w+)', 'g')
                                      UNION ALL SELECT regexp_matches(lower(source), '"([^"]+)"', 'g')) words (word)) r
        JOIN held ON table_name = r.word
        UNION
        SELECT tgfoid, relation, name FROM held JOIN pg_trigger ON tgrelid = relation
    )
    SELECT oid, min(relation::oid)::regclass, source, array_agg(DISTINCT name) FROM routines JOIN mentions USING (oid) GROUP BY oid, source
$$;

-- The functions that open sessions must compile again after a widening, with a statement that makes them. A session
-- keeps the types that it first saw in a PL/pgSQL function, for NEW.id as for users.id%TYPE, and would fail on every
-- later call. Any ALTER makes all sessions compile the function again, so this one changes nothing.
CREATE FUNCTION shardid._compiled_functions(columns shardid._column[])
RETURNS TABLE (tbl regclass, object text, statement text, allowed boolean)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.tbl, pg_describe_object('pg_proc'::regclass, p.oid, 0),
           format('ALTER ROUTINE %s SECURITY %s', p.oid::regprocedure, CASE WHEN prosecdef THEN 'DEFINER' ELSE 'INVOKER' END),
           pg_has_role(proowner, 'USAGE') AND has_schema_privilege(pronamespace, 'USAGE')
    FROM shardid._functions_near(
             columns || ARRAY(SELECT (object, NULL)::shardid._column FROM shardid._dependents(columns)
                              WHERE kind IN ('view', 'materialized view'))) f
    JOIN pg_proc p ON p.oid = f.routine JOIN pg_language l ON l.oid = p.prolang
    WHERE l.lanname = 'plpgsql' ORDER BY p.oid
$$;

-- A function's narrow parameters, variables and result that seem to hold a key. An integer is for a key if it is named
-- after one, or is compared with one, or gets or gives its value.
CREATE FUNCTION shardid._integers_for_keys(routine oid, source text, columns name[]) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH key (pattern) AS (SELECT shardid._name_pattern(columns)),
    integers (name) AS (
        SELECT declared[1]
        FROM regexp_matches(source, '(\w+)"?\s+(?:constant\s+)?(?:integer|int[24]?|smallint)\M', 'gi') declared
        WHERE lower(declared[1]) NOT IN ('returns', 'setof', 'as', 'in', 'out', 'inout', 'variadic')
        UNION
        SELECT '$' || n FROM pg_proc, unnest(proargtypes) WITH ORDINALITY a (type, n)
        WHERE oid = routine AND type IN ('int2'::regtype, 'int4'::regtype)
    )
    SELECT name FROM integers, key
    WHERE EXISTS (SELECT FROM unnest(columns) c WHERE right('_' || lower(name), length(c) + 1) = '_' || lower(c))
       OR source ~* format('%1$s\s*(?:[<>!]?=|[<>]|=\s*any\s*[(]|in\s*[(]|[)]?\s+into\s+(?:strict\s+)?)\s*%2$s|%2$s\s*:?=\s*%1$s',
                           pattern, shardid._name_pattern(ARRAY[name::name]))
    UNION ALL
    SELECT 'its result' FROM pg_proc, key
    WHERE oid = routine AND prorettype IN ('int2'::regtype, 'int4'::regtype)
      AND source ~* format('\m(?:select|returning|return)\s+(?:(?:max|min)[(])?%s[)]?\s*(?:from\M|as\M|;|[$])', pattern)
$$;

-- The error about types that an SQL function's body gives now, or null. PostgreSQL can check the body of an SQL
-- function without running it. For other languages it checks only the syntax.
CREATE FUNCTION shardid._body_error(routine oid, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET check_function_bodies = on AS $$
BEGIN
    IF (SELECT lanname = 'sql' FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.oid = routine) THEN
        PERFORM shardid._evaluate(format('SELECT pg_catalog.fmgr_sql_validator(%s::pg_catalog.oid)', routine), path);
    END IF;
    RETURN NULL;
EXCEPTION WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR invalid_function_definition THEN
    RETURN SQLERRM;
WHEN syntax_error_or_access_rule_violation OR invalid_schema_name THEN
    -- No change of type causes these. The function may be meant for another role or search_path.
    RETURN NULL;
END $$;

-- The functions that would fail on 64-bit values in a set of columns.
CREATE FUNCTION shardid._function_risks(columns shardid._column[], path text)
RETURNS TABLE (tbl regclass, object text, problem text, cure text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.tbl, described, described || ' ' || risk.problem, risk.cure
    FROM shardid._functions_near(columns) f, pg_describe_object('pg_proc'::regclass, f.routine, 0) described,
    LATERAL (
        SELECT format('has an integer for a key in %s', string_agg(name, ', ' ORDER BY name)),
               'Use bigint there. To change a parameter or the result, drop the function and create it again.'
        FROM shardid._integers_for_keys(f.routine, f.source, f.names) name HAVING count(*) > 0
        UNION
        SELECT format('passes %s to %s, which takes no bigint', argument, called), format('Create %s.', needed)
        FROM shardid._integer_calls(f.source, f.names)
        UNION
        SELECT format('narrows a key in %s', narrowing), 'Remove the cast, or cast to bigint.'
        FROM shardid._integer_cast(f.source, f.names) narrowing WHERE narrowing IS NOT NULL
        UNION
        SELECT format('calls %s, which knows nothing of the new IDs', lower(call[1])),
               'If that is for a converted key, take the key from RETURNING or from its default.'
        FROM regexp_match(f.source, '\m(currval|lastval|pg_get_serial_sequence)\s*[(]', 'i') call WHERE call IS NOT NULL
        UNION
        SELECT format('no longer runs: %s', error), 'Change it, or what it calls, to bigint.'
        FROM shardid._body_error(f.routine, path) error WHERE error IS NOT NULL
    ) risk (problem, cure)
$$;

-- Checks the SQL functions around columns that have just been widened.
CREATE FUNCTION shardid._warn_of_broken_bodies(columns shardid._column[], path text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shardid._warn(format('%s no longer runs: %s', pg_describe_object('pg_proc'::regclass, routine, 0), error),
                          'Change it, or what it calls, to bigint.'::text)
    FROM shardid._functions_near(columns), shardid._body_error(routine, path) error WHERE error IS NOT NULL;
END $$;
