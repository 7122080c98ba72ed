-- What cannot be done online, and what the application will meet.

-- The tables that a swap locks.
CREATE FUNCTION shardid._tables_around(tbl regclass, relations regclass[], columns name[]) RETURNS regclass[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT unnest(tbl || relations)
                 UNION SELECT unnest(ARRAY[conrelid, confrelid])::regclass FROM shardid._column_constraints(shardid._paired(relations, columns)) WHERE contype = 'f'
                 ORDER BY 1)
$$;

-- Why a table's columns cannot be copied while it is in use.
CREATE FUNCTION shardid._online_table_blockers(relation regclass, columns name[])
RETURNS TABLE (problem text, cure text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('table %s %s', relation, cause), cure FROM pg_class c, LATERAL (
        SELECT 'is partitioned, or has a parent or children', 'Use shardid.convert, which rewrites it under a lock.'
        WHERE c.relkind = 'p' OR EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent))
        UNION ALL
        SELECT format('is in publication %I, whose subscribers would lack the new column', pubname),
               'Use shardid.convert, or take the table out of the publication and copy it afresh afterwards.'
        FROM pg_publication_tables p WHERE format('%I.%I', p.schemaname, p.tablename) = relation::text
        UNION ALL
        SELECT 'hides rows from its owner', 'Convert as a role with BYPASSRLS.' WHERE row_security_active(c.oid)
        UNION ALL
        SELECT format('is in a schema where %s may not create the trigger''s function', c.relowner::regrole), 'Grant CREATE on the schema for the conversion.'
        WHERE current_setting('is_superuser') = 'off' AND NOT has_schema_privilege(c.relowner, c.relnamespace, 'CREATE')
        UNION ALL
        SELECT format('has the check %I, which old rows may fail when they are filled', conname), 'Validate the constraint first, or drop it.'
        FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('c', 'n') AND NOT convalidated AND conname !~ '^shardid_(new|validate)_'
        UNION ALL
        SELECT format('has the trigger %I, which would fire after the one that keeps the copy', tgname), 'Give it a name that starts with an ASCII letter.'
        -- The bits stand for BEFORE and FOR EACH ROW.
        FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 3 = 3 AND tgname > '~' AND tgname !~ '^~shardid_new_'
        UNION ALL
        SELECT format('has the columns %s, whose copies would get the same name', string_agg(quote_ident(name), ' and ')),
               'Rename one, so that they differ within their first 50 bytes.'
        FROM unnest(columns) name GROUP BY shardid._shadow_trigger(name) HAVING count(*) > 1
        UNION ALL
        SELECT format('already has a column %I without its trigger', shardid._shadow_name(name)), 'Call shardid.convert_online_cancel, and start again.'
        FROM unnest(columns) name
        WHERE shardid._has_shadow(relation, name)
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = shardid._shadow_trigger(name))
    ) blocker (cause, cure)
    WHERE c.oid = relation
$$;

-- Refuses an online conversion with everything that blocks it.
CREATE FUNCTION shardid._check_online(tbl regclass, key name, relations regclass[], columns name[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    again CONSTANT text := 'Drop it before the conversion and create it again afterwards, or use shardid.convert.';
BEGIN
    PERFORM shardid._refuse(format('cannot convert %s online', tbl), array_agg(problem), array_agg(cure)) FROM (
        SELECT b.* FROM (SELECT attrelid::regclass, array_agg(attname) FROM shardid._attributes(shardid._paired(relations, columns)) GROUP BY attrelid) t (relation, names),
                        shardid._online_table_blockers(relation, names) b
        UNION ALL
        SELECT format('table %s has a foreign key that must be made again, and is partitioned or belongs to another role', c.oid::regclass),
               'Drop that foreign key first, or use shardid.convert.'
        FROM unnest(shardid._tables_around(tbl, relations, columns)) around JOIN pg_class c ON c.oid = around
        WHERE c.oid <> ALL (tbl || relations) AND (c.relkind = 'p' OR NOT pg_has_role(c.relowner, 'USAGE'))
        UNION ALL
        SELECT format('column %I of %s is an identity or generated column', attname, attrelid::regclass), 'Drop its identity or expression first.'
        FROM shardid._attributes(shardid._paired(relations, columns)) WHERE (attidentity <> '' OR attgenerated <> '') AND (attrelid, attname) <> (tbl, key)
        UNION ALL
        SELECT format('index %s is invalid, deferrable, an exclusion constraint or of an operator class for narrow integers', index), again
        FROM shardid._column_indexes(shardid._paired(relations, columns)) index JOIN pg_index i ON i.indexrelid = index JOIN pg_class c ON c.oid = index
        WHERE NOT indisvalid AND c.relname !~ '^shardid_new_' OR NOT indimmediate OR indisexclusion OR EXISTS (
            SELECT FROM unnest(i.indkey, i.indclass) part (number, class) JOIN pg_opclass o ON o.oid = class AND NOT o.opcdefault
            JOIN shardid._attributes(shardid._paired(relations, columns)) a ON (a.attrelid, a.attnum) = (i.indrelid, number))
        UNION ALL
        SELECT format('%s %s', pg_describe_object(catalog, object, 0), cause), cure
        FROM shardid._dependents(shardid._paired(relations, columns)), LATERAL (
            SELECT 'would be filled again under the lock', again
            WHERE kind IN ('materialized view', 'index') AND (SELECT relispopulated FROM pg_class WHERE oid = shardid._relation_of(catalog, object))
            UNION
            SELECT 'relies on the order of a table''s columns',
                   'Drop it before the conversion and write it again for the new order afterwards, or use shardid.convert. '
                   'In its dumped definition, a list of names after an alias goes by position.'
            FROM unnest(relations) relation JOIN pg_class c ON c.oid = relation
            WHERE kind = 'function' AND (SELECT prorettype FROM pg_proc WHERE oid = object) = c.reltype
               OR shardid._lists_columns_of(catalog, object, c.reltype)
               -- A join with an alias, and a list of names after it. It gets one when both of its sides have a copy of one name.
               OR EXISTS (SELECT FROM shardid._stored_tree(catalog, object) tree, shardid._definition(catalog, object) definition,
                                      regexp_matches(tree, ':alias [{]ALIAS :aliasname (\w*)[^}]*[}] :eref [{][^}]*[}] :rtekind 2 ', 'g') alias
                          WHERE definition ~ format('[)] (%1$s(_\d+)?|"%1$s[^"]*")[(]', alias[1])
                             OR definition ~ ('USING [(][^()]*' || shardid._name_pattern(columns) || '[^()]*[)]'))
               OR shardid._definition(catalog, object) ~ ('(FROM|JOIN|,)[ (\n]+(ONLY )?' || regexp_replace(relation::text, '(\W)', '\\\1', 'g') || ' (\w+|"[^"]+")[(]')
        ) blocker (cause, cure)
        UNION ALL
        SELECT format('no index of %s starts with %I, so its highest value would be sought under the lock', tbl, key), 'Create one concurrently first.'
        WHERE NOT shardid._is_indexed(tbl, key) AND (tbl, key) NOT IN (SELECT * FROM unnest(relations, columns))
    ) blockers (problem, cure);
END $$;

-- The functions that seem to rely on the number or the order of a table's columns. An INSERT into one of the tables
-- that names no columns, an INSERT of a star, a star put into several variables, a result of a table's type that is no
-- star, or a result of another row type that is one.
CREATE FUNCTION shardid._positional_functions(relations regclass[], columns name[]) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_describe_object('pg_proc'::regclass, routine, 0)
    FROM shardid._functions_near(shardid._paired(relations, columns)) JOIN pg_proc p ON p.oid = routine,
         shardid._name_pattern(ARRAY(SELECT relname FROM pg_class WHERE oid = ANY (relations))) tables
    WHERE source ~* ('\minsert\s+into\s+' || tables || '[\s(]*\m(values|select|table|with|overriding)\M')
       OR source ~* '\minsert\s+into\s[^;]*(\mselect|\mvalues\s*[(]|,)\s*([\w"]+[.])?[*]'
       OR source ~* '[*]\s+into\s+(strict\s+)?[\w"]+\s*,'
       OR CASE WHEN p.prorettype IN (SELECT reltype FROM pg_class WHERE oid = ANY (relations))
               THEN source !~* '\m(select|returning)\s+([\w"]+[.])?[*]'
               WHEN p.prorettype = 'record'::regtype OR p.prorettype IN (SELECT reltype FROM pg_class)
               THEN source ~* ('\m(select\s+[*]\s+from\s+' || tables || '|select\s+[\w"]+[.][*]|returning\s+[*])') END
    ORDER BY 1
$$;

-- Warns of what an online conversion needs, and of what the application will meet.
CREATE FUNCTION shardid._warn_of_online(relations regclass[], columns name[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables CONSTANT regclass[] := ARRAY(SELECT DISTINCT unnest(relations) ORDER BY 1);
    named CONSTANT text := array_to_string(tables, ', ');
BEGIN
    RAISE WARNING 'the widened columns move to the end of %', named USING
        DETAIL = 'An INSERT or COPY that names no columns would then put values in the wrong ones, and SELECT * changes its order. '
                 'Until then, SELECT * and COPY have an extra column.',
        HINT = 'Name the columns in every statement before you go on.';
    PERFORM shardid._warn(format('%s seems to take the columns of a table by their position', routine),
                          'Name the columns in it before you go on, or it can fail from the first step.'::text)
    FROM shardid._positional_functions(relations, columns) routine;
    RAISE WARNING 'prepared statements on % can fail with "cached plan must not change result type"', named USING
        DETAIL = 'That happens at the swap, and for SELECT * at the first step too. A parameter that was prepared as an integer '
                 'stays one, and refuses new IDs. A transaction at REPEATABLE READ or above can also fail to serialize with '
                 'the filling of the rows, and two INSERT ... ON CONFLICT of one key can collide in the copy of a unique index.',
        HINT = 'Have the application retry, and renew its connections right after the swap.';
    RAISE WARNING 'the conversion needs up to % of free disk, and writes at least as much WAL',
        pg_size_pretty((SELECT sum(pg_relation_size(t) * 1.25 + pg_indexes_size(t)) FROM unnest(tables) t)::bigint
                       + (SELECT coalesce(sum(pg_relation_size(i)), 0) FROM shardid._column_indexes(shardid._paired(relations, columns)) i)::bigint) USING
        DETAIL = 'Each row gets a new version, and each index on a widened column is built again.';
    PERFORM shardid._warn(format('each batch briefly holds up the writers of %s, to keep its triggers and rules from firing', t),
                          'A role that may set session_replication_role avoids that, but for those that are enabled ALWAYS or REPLICA.'::text)
    FROM unnest(tables) t WHERE EXISTS (SELECT FROM shardid._silencers(t, shardid._may_act_as_replica()));
    IF current_setting('statement_timeout') <> '0' THEN
        RAISE WARNING 'statement_timeout may cut the long steps short' USING HINT = 'Set it to 0 in this session.';
    END IF;
END $$;
