-- What PostgreSQL would no longer accept once columns are wide. It parses each definition against empty temporary
-- tables that stand in for the real ones, so nothing of the application's is run, locked against writers or changed.

-- A relation's columns as CREATE TABLE takes them, with some of them widened.
CREATE FUNCTION shardid._shape(relation regclass, widened name[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT string_agg(
            format('%I %s', attname, CASE WHEN attname = ANY (widened) THEN shardid._wide_type(atttypid)::text
                                          ELSE format_type(atttypid, atttypmod) END), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped);
END $$;

-- For each object that uses a set of columns, a statement that makes one like it. A view comes before all that use it.
CREATE FUNCTION shardid._rehearsals(columns shardid._column[])
RETURNS TABLE (catalog regclass, object oid, tbl regclass, statement text)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH dependents AS MATERIALIZED (SELECT * FROM shardid._dependents(columns)),
    expressions (catalog, object, relation, parts) AS (
        -- As queries, since making a check or an index would run its functions.
        SELECT 'pg_constraint'::regclass, oid, conrelid, ARRAY[pg_get_expr(conbin, conrelid)]
        FROM shardid._column_constraints(columns) WHERE coninhcount = 0
        UNION ALL
        SELECT 'pg_class'::regclass, indexrelid, indrelid,
               ARRAY[pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid)]
        FROM shardid._column_indexes(columns) index JOIN pg_index ON indexrelid = index
        JOIN pg_class c ON c.oid = index WHERE NOT relispartition
    )
    SELECT catalog, object, tbl, statement FROM (
        SELECT catalog, object, object::regclass, 'CREATE TEMP VIEW shardid_rehearsal AS' || pg_get_viewdef(object),
               depth
        FROM dependents WHERE kind IN ('view', 'materialized view')
        UNION ALL
        SELECT catalog, object, shardid._relation_of(catalog, object), shardid._definition(catalog, object), NULL
        FROM dependents WHERE kind IN ('rule', 'trigger', 'policy', 'statistics object')
          AND NOT shardid._is_cloned_trigger(catalog, object)
        UNION ALL
        SELECT catalog, object, relation::regclass,
               format('CREATE TEMP VIEW shardid_rehearsal AS SELECT ROW(%s) IS NULL FROM %s', list, relation::regclass),
               NULL
        FROM expressions, array_to_string(parts, ', ') list WHERE list <> ''
        UNION ALL
        SELECT 'pg_proc'::regclass, routine, tbl,
               head || 'pg_temp.shardid_rehearsal' || substr(definition, length(head || named) + 1), NULL
        FROM shardid._sql_functions_near(columns),
             pg_get_functiondef(routine) definition, substring(definition FROM '^CREATE OR REPLACE \w+ ') head,
             format('%s.%I', schema, name) named
        WHERE definition ^@ (head || named)
    ) rehearsals (catalog, object, tbl, statement, depth)
    ORDER BY depth NULLS LAST
$$;

-- A regular expression for a relation's schema and the dot, where its name follows.
CREATE FUNCTION shardid._qualifier_pattern(schema regnamespace, name name) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('(?<![\w"$])(?:%1$s|"%1$s")[.](?=(?:%2$s|"%2$s")(?![\w"]|[$](?!function|procedure)))',
                  shardid._literally(schema::text), shardid._literally(quote_ident(name)))
$$;

-- Runs such a statement and undoes it. Gives its error about types, or the shape of the view that it made. A stand-in
-- with no shape has that of its relation.
CREATE FUNCTION shardid._rehearse(
    statement text, relations regclass[], shapes text[], path text, OUT error text, OUT shape text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET check_function_bodies = on SET client_min_messages = error
AS $$
DECLARE
    stand_in record;
BEGIN
    FOR stand_in IN
        SELECT relname, shardid._qualifier_pattern(relnamespace::regnamespace, relname) AS qualifier,
               coalesce(given, shardid._shape(relation, NULL::name[])) AS columns,
               -- GROUP BY may rely on the primary key.
               (SELECT ', ' || pg_get_constraintdef(k.oid) FROM pg_constraint k
                WHERE (conrelid, contype) = (relation, 'p') AND statement ~* 'group\s+by') AS key
        FROM unnest(relations, shapes) s (relation, given) JOIN pg_class c ON c.oid = relation
    LOOP
        EXECUTE format('CREATE TEMP TABLE %I (%s%s)', stand_in.relname, stand_in.columns, stand_in.key);
        statement := regexp_replace(statement, stand_in.qualifier, 'pg_temp.', 'g');
    END LOOP;
    PERFORM shardid._execute(statement, 'pg_temp, ' || path);
    shape := shardid._shape(to_regclass('pg_temp.shardid_rehearsal'), NULL::name[]);
    RAISE SQLSTATE 'SHDID';
EXCEPTION WHEN undefined_function OR ambiguous_function OR datatype_mismatch OR invalid_function_definition
            OR cannot_coerce THEN
    error := SQLERRM;
WHEN OTHERS THEN
    -- It passed, or it cannot be tried, as in a transaction that is read-only.
END $$;

-- Whether a statement that has a relation's name means that relation. Only a function, which has a `path`, leaves out
-- the schema.
CREATE FUNCTION shardid._means(statement text, relation pg_class, path text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF statement ~ shardid._qualifier_pattern(relation.relnamespace::regnamespace, relation.relname) THEN
        RETURN true;
    ELSIF path IS NULL THEN
        RETURN false;
    END IF;
    RETURN coalesce(shardid._evaluate(format('SELECT pg_catalog.to_regclass(%L)::pg_catalog.oid',
                                             quote_ident(relation.relname)), path)::oid = relation.oid, true);
END $$;

-- The definitions that fail with wide stand-ins, and pass with narrow ones.
CREATE FUNCTION shardid._rehearsal_risks(job shardid._conversion, columns shardid._column[])
RETURNS SETOF shardid._risk LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The new shape of each relation whose types change, by OID. It is null for a view that could not be tried.
    changed jsonb := (
        SELECT jsonb_object_agg(relation::oid, shardid._shape(relation, names))
        FROM (SELECT relation, array_agg(name) FROM unnest(columns) GROUP BY relation) tables (relation, names));
    tried record;
    relations regclass[];
    shapes text[];
    wide record;
BEGIN
    FOR tried IN
        SELECT *, pg_describe_object(catalog, object, 0) AS described, ARRAY(SELECT shardid._words(statement)) AS words,
               CASE WHEN catalog = 'pg_proc'::regclass THEN shardid._function_path(object, job.path) END AS path
        FROM shardid._rehearsals(columns)
    LOOP
        SELECT array_agg(c.oid::regclass), array_agg(changed ->> c.oid::text) INTO relations, shapes FROM pg_class c
        WHERE relname = ANY (tried.words::name[])
          AND CASE WHEN changed ? c.oid::text THEN shardid._means(tried.statement, c, tried.path) END;
        IF tried.tbl = tried.object THEN
            changed := changed || jsonb_build_object(tried.object, NULL);
        END IF;
        CONTINUE WHEN NOT shardid._is_trusted(job, shardid._owner_of(tried.catalog, tried.object));
        -- Such a view, or a function that returns a changed relation's rows, would stay narrow beside the stand-ins.
        CONTINUE WHEN array_position(shapes, NULL) IS NOT NULL OR EXISTS (
            SELECT FROM pg_proc p JOIN pg_type t ON t.oid = prorettype
            WHERE proname = ANY (tried.words::name[]) AND p.oid <> tried.object AND changed ? typrelid::text
              AND tried.statement ~* format('%s"?\s*[(]', shardid._literally(proname::text)));
        -- A trigger, a rule or a policy must not land on its real table.
        IF tried.catalog NOT IN ('pg_class'::regclass, 'pg_proc'::regclass) THEN
            relations := relations || ARRAY(SELECT tried.tbl EXCEPT SELECT unnest(relations));
        END IF;
        wide := shardid._rehearse(tried.statement, relations, shapes, job.path);
        IF wide.error IS NOT NULL THEN
            CONTINUE WHEN (shardid._rehearse(tried.statement, relations, NULL::text[], job.path)).error IS NOT NULL;
            RETURN NEXT (tried.tbl, tried.described,
                         format('%s would no longer be valid: %s', tried.described, wide.error),
                         'Change it, or what it calls, to take bigint.', true, NULL)::shardid._risk;
        ELSIF tried.tbl = tried.object THEN
            changed := changed || jsonb_build_object(tried.object, wide.shape);
        END IF;
    END LOOP;
END $$;
