-- Every guess that a conversion makes. PostgreSQL does not record which columns hold keys without a foreign key, what a
-- function's body uses, or which program uses a table. So these go by samples, by text and by names. A wrong guess
-- costs an entry in `also` or `accept`.

-- FRAMEWORKS

-- The frameworks that show in this database by their table of migrations. `tables` matches the tables that a framework
-- defines itself. `fixed_types` says that its models state a column's type. Rails, Laravel and Ecto read any integer.
CREATE FUNCTION shardid._frameworks() RETURNS TABLE (framework text, tables text, fixed_types boolean)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT framework, format('^(%s)$', concat_ws('|', marker, others)), fixed_types FROM (VALUES
        ('Django', 'django_migrations', 'app',
         'django_.*|auth_(user|group|permission|user_groups|user_user_permissions|group_permissions)', true),
        ('Alembic', 'alembic_version', 'version_num', NULL, true),
        ('Prisma', '_prisma_migrations', 'checksum', NULL, true),
        ('Drizzle', '__drizzle_migrations', 'hash', NULL, true),
        ('TypeORM', 'migrations', 'timestamp', 'query-result-cache', true),
        ('MikroORM', 'mikro_orm_migrations', 'name', NULL, true),
        ('Sequelize', 'SequelizeMeta', 'name', NULL, true),
        ('Knex', 'knex_migrations', 'batch', 'knex_migrations_lock', true),
        ('Entity Framework', '__EFMigrationsHistory', NULL, 'AspNet(User|Role)Claims', true),
        ('Flyway', 'flyway_schema_history', 'checksum', NULL, true),
        ('Liquibase', 'databasechangelog', 'author', NULL, true),
        ('Doctrine', 'doctrine_migration_versions', 'version', 'messenger_messages', true),
        ('Diesel', '__diesel_schema_migrations', 'version', NULL, true),
        ('SQLx', '_sqlx_migrations', 'version', NULL, true),
        ('Laravel', 'migrations', 'batch', 'jobs|failed_jobs', false),
        ('goose', 'goose_db_version', 'version_id', NULL, false),
        ('node-pg-migrate', 'pgmigrations', 'run_on', NULL, true)
    ) known (framework, marker, marker_column, others, fixed_types)
    WHERE EXISTS (SELECT FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                  WHERE relname = marker::name AND relkind = 'r' AND (attname = marker_column) IS NOT FALSE)
$$;

-- A risk for each narrow column that a framework's model would go on reading as it is now.
CREATE FUNCTION shardid._model_risks(columns shardid._column[]) RETURNS SETOF shardid._risk
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT attrelid::regclass, 'model of ' || attrelid::regclass,
           format('column %I of %s is %s, and a model that says so fails on a new ID or finds no row: %s is in use',
                  attname, attrelid::regclass, atttypid::regtype, framework),
           CASE WHEN relname ~ tables THEN format('The model is part of %s. Leave this table as it is.', framework)
                ELSE 'Make it and the columns that refer to it 64 bits wide in the models, and then accept this.' END,
           true, NULL::text
    FROM shardid._frameworks(), shardid._attributes(columns) JOIN pg_class c ON c.oid = attrelid
    WHERE fixed_types AND shardid._is_narrow(atttypid)
$$;

-- KEYS IN TEXT

-- A regular expression for exactly this text.
CREATE FUNCTION shardid._literally(words text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT regexp_replace(words, '(\W)', '\\\1', 'g')
$$;

-- A regular expression for any of these names, quoted or qualified or not.
CREATE FUNCTION shardid._name_pattern(names name[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('(?:[\w"]+[.])?"?(?<!\w)(?:%s)(?!\w)"?', string_agg(DISTINCT shardid._literally(name::text), '|'))
    FROM unnest(names) name
$$;

-- All in a text that may be a name.
CREATE FUNCTION shardid._words(source text) RETURNS SETOF text
LANGUAGE sql IMMUTABLE ROWS 50 SET search_path = pg_catalog, pg_temp AS $$
    SELECT (regexp_matches(lower(source), '(\w+)', 'g'))[1]
    UNION SELECT replace((regexp_matches(source, '"((?:[^"]|"")+)"', 'g'))[1], '""', '"')
$$;

-- Which items carry a key, in the list of expressions that a text begins with. 'U-' || id and coalesce(a, id) do, and
-- count(id), id % 16 and id > 0 do not.
CREATE FUNCTION shardid._key_positions(list text, names name[]) RETURNS SETOF bigint
LANGUAGE plpgsql IMMUTABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key CONSTANT text := shardid._name_pattern(names);
    before text;
BEGIN
    list := split_part(regexp_replace(list, '''[^'']*''', '0', 'g'), ';', 1);
    list := regexp_replace(
        list, '\m(max|min|coalesce|nullif|greatest|least|concat|concat_ws|format|upper|lower|to_hex|cast|array_agg|'
              'distinct)\M', ' ', 'gi');
    -- From the inside out, other calls and subqueries go, and brackets lose their commas and then themselves.
    FOR round IN 1..50 LOOP
        before := list;
        list := regexp_replace(list, '\w+[(][^()]*[)]|(?:\mover\s*[(]|[(]\s*select\M)[^()]*[)]', '0', 'gi');
        list := regexp_replace(list, '([(][^(),]*),(?=[^()]*[)])', '\1 ', 'g');
        list := regexp_replace(list, '(?<!\w)[(](?!\s*select\M)([^(),]*)[)]', ' \1 ', 'gi');
        EXIT WHEN list = before;
    END LOOP;
    list := regexp_replace(list, '([)]|\m(from|into|loop|where)\M|[$][a-z]*[$]).*', '', 'i');
    RETURN QUERY
    SELECT place FROM regexp_split_to_table(list, ',') WITH ORDINALITY items (item, place)
    WHERE regexp_replace(
        item, format('(\mas\M|[<>=])\s*%1$s|%1$s\s*([<>=!%%&]|\m(is|in|not|between)\M)', key), '', 'gi') ~* key;
END $$;

-- The first place where a text casts a key to a small type, multiplies it, or pads or cuts it to under 19 digits.
CREATE FUNCTION shardid._narrowing(source text, names name[]) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (regexp_match(source, concat_ws('|',
        format('[(]?%s[)]?\s*::\s*%s', key, small_type),
        format('%1$s\s*(?:[*]|<<)\s*[(]?\d+(?![.\d])|(?<![.\w])\d+\s*[*]\s*%1$s', key),
        format('\mcast\s*[(]\s*%s\s+as\s+%s[)]?', key, small_type),
        format('\m(?:lpad|rpad|left|right)"?\s*[(]%s,\s*%s[^()]*[)]?', digits, few),
        format('\msubstr(?:ing)?"?\s*[(]%s(?:,|from)\s*\d+\s*(?:,|for)\s*%s[)]?', digits, few),
        format('\mto_char\s*[(]%s,\s*''(?:[^''09]*[09]){1,18}[^''09]*''[^()]*[)]?', digits)), 'i'))[1]
    FROM shardid._name_pattern(names) key, concat('(?:1[0-8]|\d)\M') few,
         format('(?:(?:integer|int[24]?|smallint)\M|(?:varchar|char|character(?: varying)?|numeric)\s*[(]%s[)]?)', few)
             small_type,
         format('[\s(]*(?:''0+''(?:::text)?\s*[|][|][\s(]*)?(?:(?:cast|to_hex)\s*[(])?%s'
                '(?:[\s)]|(?:::|as )(?:text|varchar|character varying))*', key) digits
$$;

-- The calls that pass a key to a function with no version for bigint.
CREATE FUNCTION shardid._integer_calls(source text, names name[])
RETURNS TABLE (called regprocedure, argument text, needed text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid::regprocedure, btrim(argument), format('%s.%I(%s)', p.pronamespace::regnamespace, p.proname, (
        SELECT string_agg(CASE WHEN n = position THEN 'bigint' ELSE type::regtype::text END, ', ' ORDER BY n)
        FROM unnest(p.proargtypes) WITH ORDINALITY types (type, n)))
    FROM regexp_matches(source, '(\w+)"?\s*[(]((?:[^()]|(?<![\w"])[(][^(),]*[)])*)[)]', 'g') call,
         unnest(string_to_array(call[2], ',')) WITH ORDINALITY arguments (argument, position),
         LATERAL (SELECT * FROM pg_proc WHERE proname IN (call[1]::name, lower(call[1])::name) OFFSET 0) p
    WHERE argument ~* format('^[\s(]*%s(\s*[-+*/%%]\s*\d+)?[\s)]*$', (SELECT shardid._name_pattern(names)))
      AND p.proargtypes[position - 1] IN ('int2'::regtype, 'int4'::regtype)
      AND NOT EXISTS (
          SELECT FROM pg_proc wider JOIN pg_type t ON t.oid = wider.proargtypes[position - 1]
          WHERE (wider.proname, wider.pronamespace) = (p.proname, p.pronamespace)
            AND (t.typtype = 'p' OR t.oid = ANY ('{int8,numeric,float8}'::regtype[])))
$$;

-- The objects that may have an expression on a set of columns, with their text and the columns that each uses.
CREATE FUNCTION shardid._stored_uses(columns shardid._column[])
RETURNS TABLE (catalog regclass, object oid, definition text, names name[])
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT catalog, object, shardid._definition(catalog, object), array_agg(DISTINCT attname)
    FROM shardid._attributes(columns), LATERAL (
        SELECT * FROM shardid._users_of('pg_class'::regclass, attrelid, attnum)
        UNION ALL
        -- Before 15 it is a generated column that depends on another, and not its expression.
        SELECT def.tableoid::regclass, def.oid
        FROM pg_depend d JOIN pg_attrdef def ON (adrelid, adnum) = (d.objid, d.objsubid)
        WHERE (classid, refclassid, refobjid, refobjsubid)
            = ('pg_class'::regclass, 'pg_class'::regclass, attrelid, attnum)) u
    WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE (tableoid, oid) = (catalog, object) AND contype NOT IN ('c', 'x'))
      AND NOT EXISTS (SELECT FROM pg_class c LEFT JOIN pg_index ON indexrelid = c.oid
                      WHERE (c.tableoid, c.oid) = (catalog, object) AND relkind IN ('i', 'I', 'S')
                        AND indexprs IS NULL AND indpred IS NULL)
    GROUP BY catalog, object
$$;

-- The views, indexes, policies, defaults and the like that would fail on 64-bit values in a set of columns.
CREATE FUNCTION shardid._expression_risks(columns shardid._column[]) RETURNS SETOF shardid._risk
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT shardid._relation_of(catalog, object), described, described || ' ' || problem, cure, true, NULL::text
    FROM (SELECT * FROM shardid._stored_uses(columns)
          UNION ALL
          -- A view on a view is taken to call a key by the name that it has in its table.
          SELECT catalog, object, shardid._definition(catalog, object), ARRAY(SELECT DISTINCT name FROM unnest(columns))
          FROM shardid._dependents(columns) WHERE depth > 1) uses
    LEFT JOIN pg_attrdef def ON (def.tableoid, def.oid) = (catalog, object)
    LEFT JOIN pg_attribute a ON (attrelid, attnum) = (adrelid, adnum),
    coalesce(CASE WHEN attgenerated <> '' THEN pg_describe_object('pg_class'::regclass, adrelid, adnum) END,
             pg_describe_object(catalog, object, 0)) described,
    shardid._narrowing(definition, names) narrowing, LATERAL (
        SELECT 'narrows a key in ' || narrowing, 'Make room there for 19 digits, and multiply as numeric.'
        WHERE narrowing IS NOT NULL
        UNION ALL
        SELECT 'stores a key as ' || format_type(atttypid, atttypmod), 'Give the column a type with room for 19 digits.'
        WHERE narrowing IS NULL AND attgenerated <> '' AND shardid._is_short(atttypid, atttypmod)
        UNION ALL
        -- A policy or a default often reads the present tenant or user from a setting. A key's own default is replaced.
        SELECT format('may take a key from %s, which cannot hold a new ID', origin), 'If it does, use bigint there.'
        FROM (SELECT 'a cast to ' || type FROM substring(definition FROM '[)]::(integer|smallint)\M') type
              WHERE type IS NOT NULL AND narrowing IS NULL
              UNION
              SELECT 'the result of ' || p.oid::regprocedure
              FROM pg_depend d JOIN pg_proc p ON (d.refclassid, d.refobjid) = (p.tableoid, p.oid)
              WHERE (d.classid, d.objid) = (catalog, object) AND shardid._is_narrow(prorettype)) narrow (origin)
        WHERE catalog = 'pg_policy'::regclass OR shardid._referred_table(adrelid::regclass, adnum) IS NOT NULL
    ) risk (problem, cure)
    -- Functions are read apart, and checks are tried.
    WHERE catalog NOT IN ('pg_proc'::regclass, 'pg_constraint'::regclass)
    UNION ALL
    -- A check on several columns cannot be tried. One that only tests for null or equality does not mind a key's size.
    SELECT conrelid::regclass, pg_describe_object(catalog, object, 0),
           format('check constraint %I of %s tests a key together with other columns', conname, conrelid::regclass),
           format('See that %s holds for values near 2^62.', test), narrowing IS NOT NULL, NULL
    FROM shardid._stored_uses(columns) JOIN pg_constraint c ON (c.tableoid, c.oid) = (catalog, object),
         pg_get_expr(conbin, conrelid) test, shardid._narrowing(test, names) narrowing
    WHERE cardinality(conkey) > 1 AND coninhcount = 0 AND shardid._is_enforced(c.oid) AND (narrowing IS NOT NULL
          OR test ~ format('%1$s[)]* ([<>]=?|[-+*/]) | ([<>]=?|[-+*/]) [(]*%1$s', shardid._name_pattern(names)))
$$;

-- FUNCTIONS

-- The routines of the SQL edition's file, which belong to no extension.
CREATE FUNCTION shardid._installed_routines() RETURNS SETOF oid
LANGUAGE plpgsql STABLE ROWS 100 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regproc('shardid._members') IS NOT NULL THEN
        RETURN QUERY SELECT to_regprocedure(substr(member, length('routine ') + 1))::oid
        FROM unnest(shardid._members()) member WHERE member ^@ 'routine ';
    END IF;
END $$;

-- The text of the database's own functions. Those of PostgreSQL have the OIDs below 16384. A field of
-- JSON, as in to_jsonb(NEW) ->> 'id', is written as a column.
CREATE FUNCTION shardid._function_sources() RETURNS TABLE (routine oid, source text)
LANGUAGE sql STABLE ROWS 50 SET search_path = pg_catalog, pg_temp AS $$
    SELECT p.oid, regexp_replace(regexp_replace(pg_get_functiondef(p.oid), '--[^\n]*', '', 'g'),
                                 '(?:\w+[(](\w+)[)]|(\w+))(?:::jsonb?)?\s*->>?\s*''(\w+)''', '\1\2.\3', 'g')
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal') AND p.pronamespace IN (SELECT shardid._users_schemas())
      AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
      AND NOT EXISTS (SELECT FROM shardid._installed_routines() installed WHERE installed = p.oid)
$$;

-- A set of columns, and the views over them, each with its columns of the same names, or else with a null name.
CREATE FUNCTION shardid._with_views(columns shardid._column[]) RETURNS shardid._column[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT columns || ARRAY(
        SELECT (object, attname)::shardid._column FROM shardid._dependents(columns)
        LEFT JOIN pg_attribute ON attrelid = object AND attname IN (SELECT name FROM unnest(columns))
        WHERE kind IN ('view', 'materialized view'))
$$;

-- The functions that name a table or are its trigger, with its columns from a set, and their places in *.
CREATE FUNCTION shardid._functions_near(columns shardid._column[])
RETURNS TABLE (routine oid, tbl regclass, source text, names name[], places bigint[])
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    WITH routines AS MATERIALIZED (SELECT * FROM shardid._function_sources()),
    held AS MATERIALIZED (
        SELECT relation, name, lower(c.relname) COLLATE "C" AS table_name
        FROM unnest(columns) JOIN pg_class c ON c.oid = relation
    ), mentions AS (
        SELECT routine, relation, name
        FROM routines, shardid._words(lower(source)) word JOIN held ON table_name = word COLLATE "C"
        UNION
        SELECT tgfoid, relation, name FROM held JOIN pg_trigger ON tgrelid = relation AND NOT tgisinternal
    )
    SELECT routine, min(relation::oid)::regclass, source, array_agg(DISTINCT name), array_agg(DISTINCT (
        SELECT count(*) FROM pg_attribute a JOIN pg_attribute b USING (attrelid)
        WHERE (attrelid, a.attname) = (relation, name) AND b.attnum BETWEEN 1 AND a.attnum AND NOT b.attisdropped))
    FROM routines JOIN mentions USING (routine) GROUP BY routine, source
$$;

-- Those in the language SQL, also around the views over the columns.
CREATE FUNCTION shardid._sql_functions_near(columns shardid._column[])
RETURNS TABLE (routine oid, schema regnamespace, name name, described text, author regrole, tbl regclass)
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    SELECT routine, pronamespace::regnamespace, proname, pg_describe_object(p.tableoid, routine, 0),
           proowner::regrole, tbl
    FROM shardid._functions_near(shardid._with_views(columns))
    JOIN pg_proc p ON p.oid = routine JOIN pg_language l ON l.oid = prolang WHERE lanname = 'sql'
$$;

-- Each key that a query or a RETURN gives, with its place in the list and the variable that takes it.
CREATE FUNCTION shardid._keys_given(source text, names name[], places bigint[])
RETURNS TABLE (place bigint, variable text)
LANGUAGE sql IMMUTABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT place, translate(split_part(into_list[1], ',', place::int), E'" \n\t', '')
    FROM regexp_split_to_table(
             source, '(?<!\m(?:in|exists|any) ?[(]\s*)\m(?:select|returning|return(?:\s+next)?)\M', 'i') list,
         regexp_match(list, '^[^;]*\minto\s+(?:strict\s+)?([\w."]+(?:\s*,\s*[\w."]+)*)', 'i') into_list,
         LATERAL (SELECT shardid._key_positions(list, names)
                  UNION SELECT unnest(places) WHERE list ~* '^\s*((\w+[.])?[*]|query\s+table\M)') given (place)
$$;

-- A function's narrow parameters, variables and result that seem to hold a key. An integer is for a key if it is named
-- after one, or is compared with one, or gets or gives its value.
CREATE FUNCTION shardid._integers_for_keys(routine oid, source text, names name[], places bigint[]) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH integers (name) AS (
        SELECT declared[1]
        FROM regexp_matches(source, '(\w+)"?\s+(?:constant\s+)?(?:integer|int[24]?|smallint)\M', 'gi') declared
        WHERE lower(declared[1]) NOT IN ('returns', 'setof', 'as', 'in', 'out', 'inout', 'variadic')
        UNION
        SELECT '$' || n FROM pg_proc, unnest(proargtypes) WITH ORDINALITY a (type, n)
        WHERE oid = routine AND shardid._is_narrow(type)
    ), given AS (SELECT * FROM shardid._keys_given(source, names, places))
    SELECT name FROM integers, shardid._name_pattern(names) key
    WHERE EXISTS (SELECT FROM unnest(names) c WHERE right('_' || lower(name), length(c) + 1) = '_' || lower(c))
       OR lower(name) IN (SELECT lower(variable) FROM given)
       OR source ~* format('%1$s\s*(?:[<>!]?=|[<>]|=\s*any\s*[(]|in\s*[(])\s*%2$s|%2$s\s*(?::?=|in\s+select\s)\s*%1$s',
                           key, shardid._name_pattern(ARRAY[name::name]))
    UNION ALL
    SELECT 'its result' FROM pg_proc p JOIN pg_type t ON t.oid = prorettype, coalesce(
        (SELECT array_agg(type) FROM unnest(proallargtypes, proargmodes) a (type, mode) WHERE mode IN ('o', 'b', 't')),
        (SELECT array_agg(atttypid ORDER BY attnum) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
         WHERE attrelid = typrelid AND relkind = 'c' AND NOT attisdropped),
        ARRAY[prorettype]) results
    WHERE p.oid = routine AND EXISTS (SELECT FROM given WHERE variable IS NULL AND shardid._is_narrow(results[place]))
$$;

-- The functions that would fail on 64-bit values in a set of columns, or go on giving keys of the old kind.
CREATE FUNCTION shardid._function_risks(keys shardid._column[], columns shardid._column[]) RETURNS SETOF shardid._risk
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH sequences AS MATERIALIZED (
        -- Once a key is converted, only the name tells which sequence it had.
        SELECT relation, lower(sequence_name) COLLATE "C" AS sequence_name
        FROM unnest(keys) k JOIN pg_class c ON c.oid = relation, LATERAL (
            SELECT format('%s_%s_seq', c.relname, k.name)
            UNION SELECT relname FROM shardid._sequences_of(relation, k.name) JOIN pg_class ON oid = sequence
        ) names (sequence_name)
    ), draws AS MATERIALIZED (
        SELECT catalog, object, lower(call[1]) AS called, lower(call[2]) COLLATE "C" AS sequence_name
        FROM (SELECT 'pg_proc'::regclass, * FROM shardid._function_sources()
              -- A table's default that calls nextval shares the sequence, and goes on working. A view's makes keys.
              UNION ALL SELECT def.tableoid::regclass, def.oid,
                               CASE relkind WHEN 'v' THEN expression ELSE replace(expression, 'nextval(', '(') END
                        FROM pg_attrdef def JOIN pg_class c ON c.oid = adrelid, pg_get_expr(adbin, adrelid) expression
              UNION ALL SELECT tableoid::regclass, oid, pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_type <> '1'
             ) sources (catalog, object, source),
             regexp_matches(source, '\m(nextval|currval)[\s(]+''+(?:[^''.]+[.])?"?([^''"]+)', 'gi') call
        -- A key's own default is replaced, and the function in it with it.
        WHERE NOT EXISTS (
            SELECT FROM pg_depend d JOIN pg_attrdef def ON (d.classid, d.objid) = (def.tableoid, def.oid)
            JOIN shardid._attributes(keys) ON (attrelid, attnum) = (adrelid, adnum)
            WHERE (refclassid, refobjid) = (catalog, object))
    )
    SELECT tbl, described, described || ' ' || problem, cure, true, NULL::text FROM (
        SELECT tbl, 'pg_proc'::regclass, routine, risk.*
        FROM shardid._functions_near(ARRAY(
            SELECT shown FROM unnest(shardid._with_views(columns)) shown WHERE name IS NOT NULL)), LATERAL (
            SELECT format('has an integer for a key in %s', string_agg(name, ', ' ORDER BY name)),
                   'Use bigint there. To change a parameter or the result, drop the function and create it again.'
            FROM shardid._integers_for_keys(routine, source, names, places) name HAVING count(*) > 0
            UNION
            SELECT format('passes %s to %s, which takes no bigint', argument, called), format('Create %s.', needed)
            FROM shardid._integer_calls(source, names)
            UNION
            SELECT 'narrows a key in ' || narrowing, 'Make room there for 19 digits, and multiply as numeric.'
            FROM shardid._narrowing(source, names) narrowing WHERE narrowing IS NOT NULL
            UNION
            SELECT format('calls %s, which knows nothing of the new IDs', call),
                   'If that is for a converted key, take the key from RETURNING or from its default.'
            FROM substring(lower(source) FROM '\m(lastval(?=\s*[(])|(?:curr|next)val(?=\s*[(]\s*pg_get_serial))') call
            WHERE call IS NOT NULL
            UNION
            SELECT format('sets the key of %s, which overrides the new default', relation),
                   'Remove that, or accept this if it leaves a key that is not null alone.'
            FROM unnest(keys) JOIN pg_trigger ON (tgrelid, tgfoid) = (relation, routine)
            -- Bits 2 and 4 are BEFORE and INSERT.
            WHERE tgtype & 6 = 6 AND source ~* format(
                '(;|\m(begin|then|else))\s*(?=new[.])%1$s\s*:?=|\minto\s+(?=new[.])%1$s',
                shardid._name_pattern(ARRAY[name]))
        ) risk
        UNION
        SELECT relation, catalog, object, format('calls %s on the old sequence of %s', called, relation),
               'Leave the key to its default, and take it from RETURNING.'
        FROM draws JOIN sequences USING (sequence_name)
    ) risks (tbl, catalog, object, problem, cure), pg_describe_object(catalog, object, 0) described
$$;

-- COLUMNS WITH NO FOREIGN KEY

-- Whether a type that is no integer is too short for the 19 digits of an ID.
CREATE FUNCTION shardid._is_short(type_id oid, modifier integer) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format_type(type_id, modifier) ~ '^(character|character varying|numeric)[(](1[0-8]|\d)\M'
$$;

-- The columns that could not hold an ID, and get their values from no foreign key and no sequence.
CREATE FUNCTION shardid._free_columns(held shardid._column[]) RETURNS SETOF pg_attribute
LANGUAGE sql STABLE ROWS 200 SET search_path = pg_catalog, pg_temp AS $$
    WITH small AS MATERIALIZED (
        SELECT a.* FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE relkind IN ('r', 'p', 'f') AND relpersistence <> 't' AND relnamespace IN (SELECT shardid._users_schemas())
          AND attnum > 0 AND attinhcount = 0 AND attgenerated = '' AND NOT attisdropped
          AND NOT EXISTS (SELECT FROM unnest(held) h WHERE (h.relation, h.name) = (attrelid, attname)))
    SELECT * FROM small
    WHERE CASE WHEN shardid._is_narrow(atttypid) OR atttypmod > 0 AND shardid._is_short(atttypid, atttypmod)
               THEN shardid._referred_table(attrelid::regclass, attnum) IS NULL
                    AND NOT shardid._is_generated(attrelid::regclass, attnum, false) END
$$;

-- The columns into which keys are copied: by a function or a rule, or as into a table's history.
CREATE FUNCTION shardid._copying_columns(held shardid._column[])
RETURNS TABLE (relation regclass, name name, evidence text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH free AS MATERIALIZED (
        SELECT attrelid, attname, attnum, lower(relname) COLLATE "C" AS table_name
        FROM shardid._free_columns(held) JOIN pg_class c ON c.oid = attrelid
    ), sources AS MATERIALIZED (
        SELECT routine, pg_describe_object('pg_proc'::regclass, routine, 0) AS writer, lower(source) AS source, names
        FROM shardid._functions_near(held)
        UNION ALL
        SELECT NULL, pg_describe_object('pg_rewrite'::regclass, r.oid, 0), lower(pg_get_ruledef(r.oid)),
               array_agg(attname)
        FROM shardid._attributes(held), LATERAL (
            -- The rules on the table, and on the views that show the column.
            SELECT attrelid UNION SELECT object FROM shardid._users_of('pg_class'::regclass, attrelid, attnum)
                                  WHERE catalog = 'pg_class'::regclass) ruled (relation)
        JOIN pg_rewrite r ON ev_class = relation AND ev_type <> '1' GROUP BY r.oid
    ), writes AS MATERIALIZED (
        SELECT writer, names, part[1] COLLATE "C" AS table_name, part[2] AS rest,
               regexp_match(part[2], '^\s*(?:[(]([\w\s",]*)[)])?[\s(]*(?:values\s*[(]|select\M)(.*)') AS lists
        FROM sources, regexp_split_to_table(source, '\m(?:insert\s+into|(?<!do\s+)update)\s+') statement,
             regexp_match(statement, '^(?:[\w"]+[.])?"?(\w+)"?([^;]*)') part
        UNION ALL
        -- A trigger may set a column of the row itself.
        SELECT writer, names, lower(relname), source, NULL
        FROM sources JOIN pg_trigger ON tgfoid = routine JOIN pg_class c ON c.oid = tgrelid
    )
    SELECT attrelid::regclass, attname, format('is given keys by %s', writer)
    FROM free JOIN writes USING (table_name)
    WHERE rest ~* format('%s\s*:?=\s*(?=(?:new|old)[.])%s\s*(?:[,;]|$|\m(?:where|and)\M)',
                         shardid._name_pattern(ARRAY[attname]), shardid._name_pattern(names))
       OR EXISTS (
           SELECT FROM regexp_split_to_table(rest, format('(?:[;,]|\m(?:begin|then|else|set))\s*%s\s*:?=',
                                                          shardid._name_pattern(ARRAY[lower(attname)::name])))
                       WITH ORDINALITY pieces (assigned, piece), shardid._key_positions(assigned, names) place
           WHERE piece > 1 AND place = 1)
       OR 'new.' || lower(attname) IN (SELECT variable FROM shardid._keys_given(rest, names, NULL::bigint[]))
       OR attname = ANY (names) AND lists[2] ~ '^\s*([(]?\w+[)]?[.])?[*]|[.][*]'
       OR EXISTS (
           SELECT FROM shardid._key_positions(lists[2], names) place
           WHERE coalesce(btrim(split_part(lists[1], ',', place::int), E' "\n\t') = lower(attname), place = (
               SELECT count(*) FROM pg_attribute a
               WHERE a.attrelid = free.attrelid AND a.attnum BETWEEN 1 AND free.attnum AND NOT attisdropped)))
    UNION ALL
    SELECT attrelid::regclass, attname, format('seems to be a copy of that in %s', h.relation)
    FROM free, concat('hist|history|audit|logs?|archived?|versions?|revisions?|backup|deleted|old') affix,
         unnest(held) h JOIN pg_class c ON c.oid = h.relation
    WHERE (h.name, lower(c.relname) COLLATE "C")
        = (attname, regexp_replace(table_name, format('^(%1$s)_+|_*(%1$s)$', affix), ''))
$$;

-- A name such as UserId as user_id.
CREATE FUNCTION shardid._snake_case(name name) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT lower(regexp_replace(name, '([a-z0-9])([A-Z])', '\1_\2', 'g'))
$$;

-- What a column that holds a key may be named after, with no underscores. A lower rank is the closer match.
CREATE FUNCTION shardid._stems(table_name name, key name) RETURNS TABLE (stem text, rank integer)
LANGUAGE sql IMMUTABLE ROWS 4 SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT replace(stem, '_', ''), rank FROM shardid._snake_case(table_name) plural, (VALUES
        ('$', ''), ('s$', ''), ('es$', ''), ('ies$', 'y'), ('ves$', 'f'), ('ses$', 'sis'), ('ices$', 'ex'),
        ('people$', 'person'), ('children$', 'child'), ('men$', 'man'), ('ia$', 'ium')
    ) forms (ending, singular), regexp_replace(plural, ending, singular) whole, substring(whole FROM '[^_]*$') word,
    LATERAL (
        VALUES (whole, 1), (substring(shardid._snake_case(key) FROM '^(.+?)_?id$'), 1), (word, 2)
        UNION ALL
        SELECT unnest('{by,author,owner,creator,editor,actor,assignee,sender,recipient}'::text[]), 3
        WHERE word IN ('user', 'account', 'person', 'member', 'staff', 'employee')
    ) stems (stem, rank) WHERE stem <> ''
$$;

-- The columns whose names say that they hold keys, with the key's table if the name tells. A column such as person_id,
-- userid, id_user or created_by goes with the table that matches most of its last words. When a whole schema converts,
-- or a column beside it names a type, any other _id may hold keys too.
CREATE FUNCTION shardid._named_like_keys(keys shardid._column[], held shardid._column[], whole regnamespace)
RETURNS TABLE (relation regclass, name name, holder regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH stems AS MATERIALIZED (
        SELECT c.oid, k.converts, stem COLLATE "C", rank FROM (
            SELECT relation, name, true FROM unnest(keys)
            UNION ALL
            SELECT attrelid::regclass, attname, false
            FROM pg_constraint JOIN pg_attribute ON (attrelid, ARRAY[attnum]) = (conrelid, conkey)
            WHERE contype = 'p' AND (atthasdef OR attidentity <> '')
              AND NOT EXISTS (SELECT FROM unnest(held) h WHERE (h.relation, h.name) = (attrelid, attname))
        ) k (relation, name, converts) JOIN pg_class c ON c.oid = k.relation, shardid._stems(c.relname, k.name)
        WHERE converts OR rank = 1
    ), free AS MATERIALIZED (
        SELECT attrelid, attname, shardid._is_narrow(atttypid) AS narrow, spelled, string_to_array(stem, '_') AS words,
               stem <> spelled OR spelled ~ '_by$' AS marked
        FROM shardid._free_columns(held), shardid._snake_case(attname) spelled,
             regexp_replace(spelled, '^(id|fk)_|(?<=.)\d*_?ids?\d*$|_(fk|ref|uid)$', '', 'g') stem
    ), endings AS MATERIALIZED (
        SELECT attrelid, attname, first, array_to_string(words[first:], '') COLLATE "C" AS stem, marked
        FROM free, generate_subscripts(words, 1) first WHERE marked OR first = 1 AND narrow
    ), best AS (
        SELECT DISTINCT ON (attrelid, attname) attrelid, attname, oid AS holder, converts
        FROM endings JOIN stems USING (stem) WHERE marked OR rank = 1
        ORDER BY attrelid, attname, first, rank, converts DESC, oid
    )
    SELECT attrelid::regclass, attname, holder::regclass FROM free LEFT JOIN best USING (attrelid, attname)
    WHERE coalesce(converts, narrow AND (
        spelled ~ '^(id|fk)_|_(ids?|fk|by)\d*$' AND whole = (SELECT relnamespace FROM pg_class WHERE oid = attrelid)
        OR spelled ~ '^parent_?id$' AND attrelid IN (SELECT relation FROM unnest(keys))
        OR spelled ~ '_id$' AND EXISTS (
            SELECT FROM pg_attribute beside WHERE beside.attrelid = free.attrelid
            AND shardid._snake_case(beside.attname) IN (regexp_replace(spelled, 'id$', 'type'), 'content_type_id'))))
$$;

-- Up to 100 distinct values from about 30 pages of a table, or of its largest partition.
CREATE FUNCTION shardid._sample(tbl regclass, column_name name, path text) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT shardid._evaluate(format(
            'SELECT ARRAY(SELECT value FROM (SELECT %I::bigint FROM ONLY %s TABLESAMPLE SYSTEM (%s) REPEATABLE (0)) s '
            '(value) WHERE value IS NOT NULL GROUP BY value ORDER BY pg_catalog.hashint8(value) LIMIT 100)',
            column_name, member, least(100, 100.0 * 30 * 8192 / size)), path)
        FROM (SELECT member, size FROM shardid._table_tree(tbl) member, pg_relation_size(member) size
              WHERE size > 0 AND has_table_privilege(member, 'SELECT') AND NOT row_security_active(member)
              ORDER BY size DESC LIMIT 1) largest);
END $$;

-- The columns that seem to hold keys by their values or their names. Small numbers are keys of every table. So values
-- count only if there are ten or more, nine in ten are keys, and they come near the highest. And a name does not count
-- if all the values lie above the highest key.
CREATE FUNCTION shardid._loose_columns(job shardid._conversion, held shardid._column[])
RETURNS TABLE (relation regclass, name name, evidence text, likely boolean)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH named AS MATERIALIZED (SELECT * FROM shardid._named_like_keys(job.keys, held, job.whole)),
    keys AS MATERIALIZED (
        SELECT k.*, relowner,
               shardid._evaluate(format('SELECT pg_catalog.max(%I) FROM %s', name, relation), job.path)::int8 AS highest
        FROM unnest(job.keys) k JOIN pg_class c ON c.oid = relation
        WHERE pg_has_role(relowner, 'USAGE') AND NOT row_security_active(relation)
    ), sampled AS MATERIALIZED (
        SELECT attrelid::regclass AS relation, attname AS name, sample, low, high
        FROM shardid._free_columns(held) JOIN pg_class c ON c.oid = attrelid, LATERAL (
            -- Planning a query on another role's table can run that role's code.
            SELECT CASE WHEN atttypid IN ('int2'::regtype, 'int4'::regtype) AND relowner IN (SELECT relowner FROM keys)
                        THEN shardid._sample(attrelid::regclass, attname, job.path) END OFFSET 0) s (sample),
        LATERAL (SELECT min(value), max(value) FROM unnest(sample) value) range (low, high)
    )
    SELECT relation, name, format('may hold keys of %s', coalesce(holder::text, 'any table')), (
        low > (SELECT max(highest) FROM keys) AND (holder IS NOT NULL OR job.whole IS NOT NULL)) IS NOT TRUE
    FROM named LEFT JOIN sampled USING (relation, name)
    UNION ALL
    SELECT s.relation, s.name, format('has values that are keys of %s', k.relation), true FROM sampled s, LATERAL (
        SELECT * FROM keys
        WHERE cardinality(sample) >= 10 AND high BETWEEN highest * 0.8 AND highest * 1.1 AND keys.relation <> s.relation
          AND shardid._snake_case(s.name) !~ ('(^|_)(count|total|amount|size|position|order|rank|score|number|price|'
                                              'cent|quantity|age|year|width|height|length|duration|version|view)s?$')
        ORDER BY highest LIMIT 3) k
    WHERE 0.9 * cardinality(sample) <= shardid._evaluate(format(
        'SELECT pg_catalog.count(DISTINCT %1$I) FROM %2$s WHERE %1$I OPERATOR(pg_catalog.=) ANY (%3$L::bigint[])',
        k.name, k.relation, sample), job.path)::int
$$;
