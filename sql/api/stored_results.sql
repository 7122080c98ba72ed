-- Where a database calls our functions, and what it has stored of their results. pg_depend tells neither which
-- arguments a call was given nor what a function's body calls, so this reads the printed definitions.

--since 0.3.0
CREATE TYPE shardid._definition AS (kind text, name text, object oid, tbl regclass, source text);

-- The users' objects that can hold a call.
CREATE FUNCTION shardid._expressions() RETURNS SETOF shardid._definition
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH relation AS (SELECT oid, relkind FROM pg_class WHERE oid >= 16384 AND relpersistence <> 't')
    SELECT 'index', format('index %s', indexrelid::regclass), indexrelid, indrelid, pg_get_indexdef(indexrelid)
    FROM pg_index JOIN relation ON oid = indexrelid WHERE relkind = 'i' AND num_nonnulls(indexprs, indpred) > 0
    UNION ALL
    SELECT 'partition key', format('partition key of %s', oid::regclass), oid, oid, pg_get_partkeydef(oid)
    FROM relation WHERE relkind = 'p'
    UNION ALL
    SELECT CASE attgenerated WHEN 's' THEN 'generated column' ELSE 'default' END,
           format('column %I of %s', attname, adrelid::regclass), d.oid, adrelid, pg_get_expr(adbin, adrelid)
    FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) JOIN relation ON relation.oid = adrelid
    UNION ALL
    SELECT 'default', format('domain %s', oid::regtype), oid, NULL, pg_get_expr(typdefaultbin, 0)
    FROM pg_type WHERE typdefaultbin IS NOT NULL
    UNION ALL
    SELECT 'check', pg_describe_object(tableoid, oid, 0), oid, nullif(conrelid, 0), pg_get_constraintdef(oid)
    FROM pg_constraint WHERE contype = 'c' AND oid >= 16384
    UNION ALL
    SELECT CASE relkind WHEN 'm' THEN 'materialized view' ELSE 'rule' END,
           pg_describe_object('pg_class'::regclass, ev_class, 0), r.oid, ev_class, pg_get_ruledef(r.oid)
    FROM pg_rewrite r JOIN relation ON relation.oid = ev_class
    UNION ALL
    SELECT 'trigger', pg_describe_object(tableoid, oid, 0), oid, tgrelid, pg_get_triggerdef(oid)
    FROM pg_trigger WHERE NOT tgisinternal
    UNION ALL
    -- Ours are those that call into schema shardid, or lie in it.
    SELECT 'routine', lower(proname), oid, NULL, coalesce(nullif(prosrc, ''), pg_get_functiondef(oid))
    FROM pg_proc
    WHERE oid >= 16384 AND prokind <> 'a' AND pronamespace <> 'shardid'::regnamespace::oid
      AND strpos(prosrc, 'shardid._') = 0 AND oid <> '@extschema@.next_id()'::regprocedure::oid
$$;

-- Each call in a text of SQL, with the number of its arguments. It takes the brackets away from the inside out.
-- With the default of 1,000 rows, PostgreSQL 19 would allocate 16 GB for the recursion in _stored_results.
CREATE FUNCTION shardid._calls(source text) RETURNS TABLE (name text, arguments integer)
LANGUAGE plpgsql IMMUTABLE STRICT ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bare CONSTANT text := regexp_replace(source, E'--[^\n]*|/[*]([^*]|[*]+[^*/])*[*]+/|''[^'']*''', '.', 'g');
    rest text := replace(translate(lower(bare), '[]"', '()'), 'shardid.layout', 'shardid_layout');
BEGIN
    WHILE rest ~ '[(][^()]*[)]' LOOP
        RETURN QUERY SELECT call[1], cardinality(string_to_array(btrim(call[2]), ','))
                     FROM regexp_matches(rest, '([[:alnum:]_$]+) *[(]([^()]*)[)]', 'g') AS call;
        rest := regexp_replace(rest, '[(][^()]*[)]', '.', 'g');
    END LOOP;
END $$;

-- What stores or was checked by the result of a call, directly or through users' functions. A call counts if it has
-- fewer arguments than the number that is given for its name.
CREATE FUNCTION shardid._stored_results(fewer_than jsonb) RETURNS SETOF shardid._definition
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE call AS MATERIALIZED (
        SELECT caller.*, callee.name AS callee, callee.arguments
        FROM shardid._expressions() AS caller, shardid._calls(caller.source) AS callee
        WHERE caller.kind <> 'rule'
    ), reached AS (
        SELECT kind, name, object, tbl::oid, source FROM call WHERE arguments < (fewer_than ->> callee)::integer
        UNION
        SELECT call.kind, call.name, call.object, call.tbl::oid, call.source
        FROM reached JOIN call ON callee = reached.name WHERE reached.kind = 'routine'
    )
    SELECT kind, name, object, tbl::regclass, source FROM reached WHERE kind <> 'routine'
$$;

-- Each call of a generator, with the layouts that stand near it: in its definition, or in a function that it calls
-- and that returns one. The layout is null if there is none, unless it follows the database's.
CREATE FUNCTION shardid._generators() RETURNS TABLE (kind text, name text, layout text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    caller record;
    typed text;
    found_any boolean;
BEGIN
    FOR caller IN
        SELECT e.kind, e.name, e.source, array_agg(c.name) AS callees,
               bool_or((c.name, arguments) IN (('next_id', 0), ('next_id', 1), ('next_id_trigger', 3))) AS names_none,
               bool_or((c.name, arguments) IN (('next_id', 2), ('next_id_trigger', 4))) AS names_one
        -- Another schema's next_id is not ours.
        FROM shardid._expressions() AS e,
             replace(replace(e.source, '"', ''), replace('@extschema@.', '"', ''), ' ') AS unqualified,
             shardid._calls(replace(unqualified, '.next_id', '.other')) AS c
        WHERE e.source ~* 'next_id' GROUP BY e.kind, e.name, e.object, e.source
    LOOP
        kind := caller.kind;
        name := CASE caller.kind WHEN 'routine' THEN 'function ' ELSE '' END || caller.name;
        IF caller.names_none THEN
            layout := 'instagram';
            RETURN NEXT;
        END IF;
        CONTINUE WHEN NOT caller.names_one;

        found_any := 'shardid_layout' = ANY (caller.callees);
        FOR typed IN
            SELECT DISTINCT literal[1]
            FROM (SELECT caller.source UNION
                  SELECT pg_get_functiondef(oid) FROM pg_proc
                  WHERE prorettype = '@extschema@.id_layout'::regtype::oid AND prokind = 'f'
                    AND lower(proname) = ANY (caller.callees)) AS sources (source),
                 regexp_matches(source, '''([^'']{4,80})(?='')', 'g') AS literal
        LOOP
            BEGIN
                layout := shardid._layout_name(typed::@extschema@.id_layout);
                found_any := true;
                RETURN NEXT;
            EXCEPTION WHEN invalid_text_representation THEN
                -- Most literals are no layout.
            END;
        END LOOP;
        IF NOT found_any THEN
            layout := NULL;
            RETURN NEXT;
        END IF;
    END LOOP;
END $$;
