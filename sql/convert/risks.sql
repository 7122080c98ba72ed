-- What a conversion leaves as it is and may break on a 64-bit key, and the refusal while that stands.

-- Whether what a role wrote may be parsed with the caller's rights. Parsing a constant can run a domain's check, so the
-- role must have those rights already, or those of a table's owner, whose code a conversion runs anyway.
CREATE FUNCTION shardid._is_trusted(job shardid._conversion, author regrole) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN pg_has_role(author, current_user, 'USAGE') OR EXISTS (
        SELECT FROM unnest(job.keys) JOIN pg_class c ON c.oid = relation WHERE pg_has_role(author, relowner, 'USAGE'));
END $$;

-- The search_path that a function sets for itself, or else the one given.
CREATE FUNCTION shardid._function_path(routine oid, path text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(min(option_value), path) FROM pg_proc, pg_options_to_table(proconfig)
    WHERE oid = routine AND option_name = 'search_path'
$$;

-- The SQL functions around a set of columns whose bodies may be parsed.
CREATE FUNCTION shardid._sql_functions(job shardid._conversion, columns shardid._column[])
RETURNS TABLE (routine oid, name name, described text, tbl regclass)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT routine, name, described, tbl FROM shardid._sql_functions_near(columns)
    WHERE shardid._is_trusted(job, author)
$$;

-- The error about types that an SQL function's body gives now, or null. PostgreSQL can check the body of an SQL
-- function without running it. For other languages it checks only the syntax.
CREATE FUNCTION shardid._body_error(routine oid, path text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET check_function_bodies = on AS $$
BEGIN
    PERFORM shardid._evaluate(format('SELECT pg_catalog.fmgr_sql_validator(%s::pg_catalog.oid)', routine),
                              shardid._function_path(routine, path));
    RETURN NULL;
EXCEPTION WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR invalid_function_definition
            OR cannot_coerce THEN
    RETURN SQLERRM;
WHEN syntax_error_or_access_rule_violation OR invalid_schema_name OR data_exception OR integrity_constraint_violation
  OR feature_not_supported THEN
    -- No widening causes these. The function may be out of date, or meant for another role or search_path.
    RETURN NULL;
END $$;

-- The SQL functions around a set of columns that do not run as things are.
CREATE FUNCTION shardid._broken_bodies(job shardid._conversion, columns shardid._column[]) RETURNS SETOF shardid._risk
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT tbl, described, format('%s no longer runs: %s', described, error), 'Change it, or what it calls, to bigint.',
           false, NULL::text
    FROM shardid._sql_functions(job, columns), shardid._body_error(routine, job.path) error
    WHERE error IS NOT NULL
$$;

-- Undoes a conversion that has broken an SQL function. The function may have been made again, with another OID.
CREATE FUNCTION shardid._check_body(name name, described text, tbl text, path text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    error CONSTANT text := (SELECT shardid._body_error(oid, path) FROM pg_proc
                            WHERE proname = name AND pg_describe_object(tableoid, oid, 0) = described);
BEGIN
    IF error IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot convert %s, because then %s no longer runs: %s', tbl, described, error),
            HINT = 'Change it, or what it calls, to bigint.';
    END IF;
END $$;

-- The statements that check, once columns are wide, each SQL function around them that runs now and is not accepted.
CREATE FUNCTION shardid._body_checks(job shardid._conversion, columns shardid._column[]) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT format('SELECT shardid._check_body(%L::name, %L::text, %L::text, %L::text)',
                      name, described, tbl, job.path)
        FROM shardid._sql_functions(job, columns)
        WHERE (described = ANY (job.accept)) IS NOT TRUE AND shardid._body_error(routine, job.path) IS NULL)
$$;

-- The columns that seem to hold keys with no foreign key. A copy of such a column counts as well.
CREATE FUNCTION shardid._unlinked_columns(job shardid._conversion)
RETURNS TABLE (unlinked shardid._column, evidence text, likely boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    held shardid._column[] := shardid._reached_columns(job.keys || job.also);
    more shardid._column[];
BEGIN
    FOR round IN 1..10 LOOP
        more := '{}';
        FOR unlinked.relation, unlinked.name, evidence, likely IN
            SELECT DISTINCT ON (relation, name) * FROM (
                SELECT *, true FROM shardid._copying_columns(held)
                UNION ALL SELECT * FROM shardid._loose_columns(job, held) WHERE round = 1
            ) guess (relation, name, evidence, likely) ORDER BY relation, name, guess.likely DESC, guess.evidence
        LOOP
            RETURN NEXT;
            CONTINUE WHEN NOT likely;
            more := array_append(more, unlinked);
        END LOOP;
        EXIT WHEN more = '{}';
        held := shardid._reached_columns(held || more);
    END LOOP;
END $$;

-- All that may break when a conversion's keys take IDs. A column that seems to hold keys is treated as one that does,
-- so that naming it in `also` brings up nothing new.
CREATE FUNCTION shardid._risks(job shardid._conversion) RETURNS SETOF shardid._risk
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH guesses AS MATERIALIZED (SELECT * FROM shardid._unlinked_columns(job)),
    sets AS MATERIALIZED (
        SELECT named, shardid._reached_columns(named) AS held, shardid._narrow_columns(named) AS narrow
        FROM (SELECT job.keys || job.also || ARRAY(SELECT unlinked FROM guesses WHERE likely)) n (named)
    ), owned AS MATERIALIZED (
        -- These are read, and their checks are run, only for whoever may convert them.
        SELECT tbl, key, @extschema@.id_floor(now(), coalesce(layout, shardid.layout())) AS id
        FROM shardid._key_layouts(job.keys, job.layout)
        WHERE pg_has_role(shardid._owner_of('pg_class'::regclass, tbl::oid), 'USAGE')
    )
    SELECT attrelid::regclass, pg_describe_object('pg_class'::regclass, attrelid, attnum),
           concat(format('column %I of %s %s, and with no foreign key it stays %s', attname, attrelid::regclass,
                         evidence, format_type(atttypid, atttypmod)),
                  CASE WHEN NOT likely THEN ', but its values are above every key' END, '; it ' || blocker.cause),
           coalesce(blocker.cure, CASE WHEN fits THEN 'If it holds keys, name it in also.' END,
                    format('If it holds keys, run ALTER TABLE %s ALTER COLUMN %I TYPE %s.', attrelid::regclass, attname,
                           CASE atttypid WHEN 'numeric'::regtype THEN 'numeric' ELSE 'text' END)),
           likely, CASE WHEN likely AND fits AND cause IS NULL THEN format('%s.%I', attrelid::regclass, attname) END
    FROM guesses JOIN pg_attribute ON (attrelid, attname) = ((unlinked).relation, (unlinked).name)
    CROSS JOIN shardid._is_narrow(atttypid) fits
    LEFT JOIN LATERAL (SELECT * FROM shardid._widening_blockers(attrelid::regclass, attnum) WHERE fits LIMIT 1) blocker
           ON true
    UNION SELECT risk.* FROM sets, shardid._model_risks(named) risk
    UNION SELECT risk.* FROM sets, shardid._function_risks(job.keys, held) risk
    UNION SELECT risk.* FROM sets, shardid._expression_risks(held) risk
    UNION SELECT risk.* FROM sets, shardid._broken_bodies(job, held) risk
    UNION SELECT risk.* FROM sets, shardid._rehearsal_risks(job, narrow) risk
    UNION SELECT risk.*, true, NULL FROM owned, shardid._neighbour_risks(tbl, key, id, job.path) risk
    UNION
    SELECT relation, 'publication ' || quote_ident(pubname),
           format('logical replication will not widen the subscribers'' copies of %s', relation),
           'Change their columns to bigint, or replication stops at the first new ID. Then accept this.', true, NULL
    FROM sets, unnest(narrow) JOIN pg_publication_tables ON format('%I.%I', schemaname, tablename) = relation::text
    UNION
    SELECT tbl, object,
           format('%s belongs to another role, and may fail in sessions that ran it before the conversion', object),
           format('Renew the connections right after the conversion, or have its owner run %s then.', statement),
           is_trigger, NULL
    FROM sets, shardid._compiled_functions(narrow) WHERE NOT allowed
    UNION
    SELECT tbl, described, format('%s belongs to role %s, so it was not tried on wide columns', described, author),
           'Test it on a converted copy of the database.', false, NULL
    FROM sets, shardid._sql_functions_near(narrow) WHERE NOT shardid._is_trusted(job, author)
    UNION
    SELECT tbl, pg_describe_object('pg_class'::regclass, tbl, attnum),
           format('table %s has negative keys, down to %s', tbl, lowest),
           format('The decoders and text forms refuse them. Give those rows new keys, or decode only where %I >= 0.',
                  key), false, NULL
    FROM owned JOIN pg_attribute ON (attrelid, attname) = (tbl, key),
         shardid._evaluate(format('SELECT pg_catalog.min(%I) FROM %s', key, tbl), job.path) lowest
    WHERE lowest::bigint < 0
    ORDER BY 3
$$;

-- shardid.convert_risks, given the caller's search_path.
CREATE FUNCTION shardid._convert_risks(schema regnamespace, skip regclass[], path text) RETURNS SETOF shardid._risk
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH found AS MATERIALIZED (SELECT * FROM shardid._schema_keys(schema, skip)),
    chosen AS (SELECT ARRAY(SELECT (tbl, key)::shardid._column FROM found WHERE key IS NOT NULL) AS keys),
    risks AS MATERIALIZED (
        SELECT risk.*
        FROM chosen, shardid._risks((keys, '{}', NULL, NULL, NULL, schema, path, skip)::shardid._conversion) risk),
    narrow AS MATERIALIZED (
        SELECT shardid._narrow_columns(
            keys || ARRAY(SELECT shardid._named_column(also, path) FROM risks WHERE also IS NOT NULL)) AS columns
        FROM chosen)
    SELECT tbl, 'table ' || tbl, problem, cure, false, NULL FROM found WHERE key IS NULL
    UNION ALL
    SELECT tbl, object, 'the conversion is refused, because ' || problem, cure, true, NULL
    FROM narrow, shardid._blockers(columns)
    UNION ALL
    TABLE risks
$$;

-- Raises a warning from a query.
CREATE FUNCTION shardid._warn(problem text, cure text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE WARNING USING MESSAGE = problem, HINT = cure;
END $$;

-- A named argument that is an array, as it follows others in a call, or null for an empty one.
CREATE FUNCTION shardid._array_argument(name text, items text[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format(', %s => ARRAY[%s]', name, string_agg(DISTINCT quote_literal(item), ', '))
    FROM unnest(items) item WHERE item IS NOT NULL HAVING count(*) > 0
$$;

-- How to get past risks that stop a conversion: the call of `caller` that widens their columns, and what is left then.
CREATE FUNCTION shardid._way_past(job shardid._conversion, caller text, risks shardid._risk[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws(E'\n',
        CASE WHEN count(also) > 0 THEN format(E'This call widens the columns too:\nSELECT * FROM shardid.%s(%s);',
            caller, concat(
                quote_literal(coalesce(job.whole::text, job.keys[1].relation::text)),
                ', ', coalesce(job.shard_id::text, 'NULL'),
                CASE WHEN job.whole IS NULL THEN ', ' || quote_literal(job.keys[1].name) END,
                ', layout => ' || quote_literal(job.layout::text),
                shardid._array_argument('also'::text, array_agg(also)
                                        || ARRAY(SELECT format('%s.%I', relation, name) FROM unnest(job.also))),
                shardid._array_argument('skip'::text, job.skip::text[]) || '::regclass[]',
                shardid._array_argument('accept'::text, job.accept))) END,
        CASE WHEN count(also) < count(*) THEN format('Cure %s. To pass those that you have reviewed, add%s',
            CASE count(also) WHEN 0 THEN 'each risk' ELSE 'the other risks' END,
            ltrim(shardid._array_argument('accept'::text, job.accept || array_agg(object) FILTER (WHERE also IS NULL)),
                  ',')) END)
    FROM unnest(risks)
$$;

-- Refuses a conversion while a risk stops it, and warns of the others. With no `caller`, it warns of all.
CREATE FUNCTION shardid._check_risks(job shardid._conversion, caller text, subject text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shown CONSTANT integer := 10;
    schema CONSTANT regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = job.keys[1].relation);
    risks shardid._risk[] := ARRAY(SELECT risk FROM shardid._risks(job) risk);
    -- A tool that changes the models itself says so with this one word, whether or not any is at risk.
    models CONSTANT boolean := 'models' = ANY (job.accept);
    unknown text[] := ARRAY(
        SELECT name FROM unnest(job.accept) name WHERE name <> 'models' EXCEPT SELECT object FROM unnest(risks));
    standing shardid._risk[];
BEGIN
    -- The schema's list may name more than this conversion meets.
    IF unknown <> '{}' THEN
        unknown := ARRAY(SELECT unnest(unknown)
                         EXCEPT SELECT object FROM shardid._convert_risks(schema, NULL::regclass[], job.path));
    END IF;
    IF unknown <> '{}' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('accept names %L, which is no risk of %s', unknown[1], subject),
            HINT = format('Give the object exactly as shardid.convert_risks(%L) does. Leave out what is cured.',
                          schema);
    END IF;

    risks := ARRAY(SELECT risk FROM unnest(risks) risk
                   WHERE (object = ANY (job.accept) OR models AND object ^@ 'model of ') IS NOT TRUE);
    standing := ARRAY(SELECT risk FROM unnest(risks) risk WHERE stops ORDER BY also IS NOT NULL, problem);
    IF standing <> '{}' AND caller IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot convert %s while %s', subject, CASE cardinality(standing)
                             WHEN 1 THEN '1 risk stands' ELSE cardinality(standing) || ' risks stand' END),
            DETAIL = concat(
                (SELECT string_agg(shardid._sentence(problem) || ' ' || cure, E'\n') FROM unnest(standing[:shown])),
                CASE WHEN cardinality(standing) > shown
                     THEN format(E'\nshardid.convert_risks(%L) lists the others.', schema) END),
            HINT = shardid._way_past(job, caller, standing);
    END IF;
    PERFORM shardid._warn(problem, cure) FROM unnest(risks);
END $$;
