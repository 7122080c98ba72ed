-- An online conversion keeps a bigint copy of each column, and of each index on one, until it swaps them in.
-- All that it adds is found again by its name, so the catalogs tell which steps are done.

-- Whether a column's copy is proven equal to it in every row. The copy's check has the copy's name. Once it is
-- validated, it proves that every row is filled.
CREATE FUNCTION shardid._is_filled(tbl regclass, column_name name) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_constraint WHERE conrelid = tbl AND conname = shardid._shadow_name(column_name) AND convalidated)
$$;

-- The name of the trigger that keeps a column's copy. Triggers fire in the order of their names, and this one must see
-- what the others leave.
CREATE FUNCTION shardid._shadow_trigger(column_name name) RETURNS name
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ('~' || shardid._shadow_name(column_name))::name
$$;

-- The name of that trigger's function.
CREATE FUNCTION shardid._shadow_function(tbl regclass, column_name name) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('%s.shardid_new_%s_%s()', relnamespace::regnamespace, c.oid, attnum)
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE c.oid = tbl AND attname = column_name
$$;

-- The statements that add a column's copy, with its check and its trigger.
CREATE FUNCTION shardid._shadow_creation(tbl regclass, column_name name) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY[
        format('ALTER TABLE %1$s ADD COLUMN %2$I bigint, ADD CONSTRAINT %2$I CHECK (%2$I IS NOT DISTINCT FROM %3$I%4$s) NOT VALID',
               tbl, shadow, column_name, CASE WHEN attnotnull THEN format(' AND %I IS NOT NULL', shadow) END),
        format('CREATE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L',
               copier, format('BEGIN NEW.%I := NEW.%I; RETURN NEW; END', shadow, column_name)),
        format('ALTER FUNCTION %s OWNER TO %s', copier, relowner::regrole),
        format('CREATE TRIGGER %I BEFORE INSERT OR UPDATE ON %s FOR EACH ROW WHEN (NEW.%I IS DISTINCT FROM NEW.%I) EXECUTE FUNCTION %s',
               trigger, tbl, shadow, column_name, copier),
        format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', tbl, trigger)]
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid, shardid._shadow_name(column_name) shadow, shardid._shadow_trigger(column_name) trigger,
         shardid._shadow_function(tbl, column_name) copier
    WHERE c.oid = tbl AND attname = column_name
$$;

-- The statements that drop the trigger of a column's copy, and its function.
CREATE FUNCTION shardid._shadow_trigger_removal(tbl regclass, column_name name) RETURNS SETOF text
LANGUAGE sql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
    -- A restore changes the name that the function would get, and someone may have dropped the trigger alone.
    SELECT unnest(array_remove(ARRAY[
        'DROP TRIGGER ' || quote_ident(tgname) || ' ON ' || tbl,
        'DROP FUNCTION ' || coalesce(tgfoid::regprocedure, to_regprocedure(copier))], NULL))
    FROM shardid._shadow_function(tbl, column_name) copier
    LEFT JOIN pg_trigger ON tgrelid = tbl AND tgname = shardid._shadow_trigger(column_name)
$$;

-- A printed definition, with copies in place of these columns. PostgreSQL printed the text, so a column has one
-- spelling, and what stands around a word tells a column from a string, a type, a schema, a function or an option.
CREATE FUNCTION shardid._with_shadows(printed text, columns name[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(coalesce((SELECT quote_ident(shardid._shadow_name(c)) FROM unnest(columns) c WHERE quote_ident(c) = token[1]), token[1]),
                      '' ORDER BY position)
    FROM regexp_matches(printed, '''[^'']*''|(?:::|[.]|COLLATE |EXTRACT[(])?(?:(?:"[^"]*")+|\w+)(?:[(=]|(?:[.](?:(?:"[^"]*")+|\w+))+)?|.', 'g')
         WITH ORDINALITY tokens (token, position)
$$;

-- The indexes on a set of columns, each with its copy and the copy's state. A copy is named after its definition, so an
-- index that changes meanwhile gets a new one.
CREATE FUNCTION shardid._shadow_indexes(relations regclass[], columns name[])
RETURNS TABLE (index regclass, tbl regclass, name name, creation text, built regclass, valid boolean)
LANGUAGE sql STABLE ROWS 5
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 AS $$
    SELECT index, i.indrelid::regclass, name::name,
           format('CREATE %sINDEX CONCURRENTLY %I ON %s USING %I %s', CASE WHEN i.indisunique THEN 'UNIQUE ' END, name, i.indrelid::regclass, amname, body),
           built, coalesce((SELECT indisvalid FROM pg_index WHERE indexrelid = built), false)
    FROM shardid._column_indexes(shardid._paired(relations, columns)) index
    JOIN pg_index i ON i.indexrelid = index JOIN pg_class c ON c.oid = index JOIN pg_am am ON am.oid = c.relam,
    LATERAL (SELECT ARRAY(SELECT attname FROM shardid._attributes(shardid._paired(relations, columns)) WHERE attrelid = i.indrelid)) own (names),
    concat(' WHERE ' || pg_get_expr(i.indpred, i.indrelid)) predicate,
    format('CREATE %sINDEX %I ON %s USING %I ', CASE WHEN i.indisunique THEN 'UNIQUE ' END, c.relname, i.indrelid::regclass, amname) head,
    substr(pg_get_indexdef(index), length(head) + 1) tail,
    concat(shardid._with_shadows(left(tail, length(tail) - length(predicate)), names),
           (SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
           shardid._with_shadows(predicate, names)) body,
    concat('shardid_new_', left(encode(sha256(convert_to(head || body, 'UTF8')), 'hex'), 16)) name,
    to_regclass(format('%s.%I', c.relnamespace::regnamespace, name)) built
$$;

-- The name of the note that a constraint has yet to be validated. The swap makes constraints again as NOT VALID. Beside
-- each that was valid it leaves a check of nothing, as a note that tells it from those that the user left unvalidated.
CREATE FUNCTION shardid._note_name(constraint_name name) RETURNS name
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ('shardid_validate_' || left(encode(sha256(convert_to(constraint_name, 'UTF8')), 'hex'), 16))::name
$$;

-- The notes that a swap left around a key, with the constraints that are still to validate.
CREATE FUNCTION shardid._notes(tbl regclass, key name) RETURNS TABLE (relation regclass, note name, unvalidated name)
LANGUAGE sql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
    SELECT n.conrelid::regclass, n.conname,
           (SELECT conname FROM pg_constraint WHERE conrelid = n.conrelid AND shardid._note_name(conname) = n.conname AND NOT convalidated)
    FROM pg_constraint n
    WHERE n.conname ~ '^shardid_validate_' AND n.conrelid IN (
        SELECT unnest(ARRAY[relation::oid, c.conrelid]) FROM shardid._reached_pairs(tbl, key) LEFT JOIN pg_constraint c ON c.confrelid = relation)
    ORDER BY n.oid
$$;

-- The name of the bigint copy that an online conversion keeps of a column.
CREATE FUNCTION shardid._shadow_name(column_name name) RETURNS name
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ('shardid_new_' || column_name)::name
$$;

-- Whether an online conversion has begun to copy a column.
CREATE FUNCTION shardid._has_shadow(tbl regclass, column_name name) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_attribute WHERE attrelid = tbl AND attname = shardid._shadow_name(column_name))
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

-- Two arrays, of tables and of names, as a set of columns.
CREATE FUNCTION shardid._paired(relations regclass[], columns name[]) RETURNS shardid._column[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT (relation, name)::shardid._column FROM unnest(relations, columns) c (relation, name))
$$;

-- The narrow columns that keys reach, as two arrays.
CREATE FUNCTION shardid._narrow_pairs(tables regclass[], keys name[], OUT relations regclass[], OUT columns name[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(array_agg(relation), '{}'), coalesce(array_agg(name), '{}')
    FROM unnest(shardid._narrow_columns(shardid._paired(tables, keys)))
$$;

-- The columns that a key reaches, as rows.
CREATE FUNCTION shardid._reached_pairs(tbl regclass, key name) RETURNS TABLE (relation regclass, column_name name)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM unnest(shardid._reached_columns(ARRAY[(tbl, key)::shardid._column]))
$$;
