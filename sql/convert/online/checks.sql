-- What a copy cannot carry, and what the application will meet.

CREATE FUNCTION shardid._copy_blockers(tbl regclass, home regnamespace) RETURNS TABLE (cause text, cure text)
LANGUAGE sql ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    SELECT blocker.*
    FROM pg_class c, CAST('Use shardid.convert, which rewrites the table under a lock.' AS text) locked,
    LATERAL (
        SELECT 'has a parent or children by INHERITS', locked
        WHERE c.relkind = 'r' AND NOT c.relispartition
          AND EXISTS (SELECT FROM pg_inherits WHERE tbl IN (inhrelid, inhparent))
        UNION ALL
        SELECT 'is being detached', 'Finish that with ALTER TABLE ... DETACH PARTITION ... FINALIZE.'
        FROM pg_inherits i WHERE inhrelid = tbl AND to_jsonb(i) @> '{"inhdetachpending": true}'
        UNION ALL
        SELECT 'is temporary', locked WHERE c.relpersistence = 't'
        UNION ALL
        SELECT 'is filled by a subscription, which would not know its copy', locked
        FROM pg_subscription_rel WHERE srrelid = tbl
        UNION ALL
        SELECT 'is managed by an extension', locked
        WHERE EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, tbl, 'e'))
           OR EXISTS (SELECT FROM pg_trigger
                      WHERE tgrelid = tbl AND tgisinternal AND tgconstraint = 0 AND tgparentid = 0)
        UNION ALL
        -- Such a publication leaves out no table whose writes reach the WAL, and a subscriber stops at one it lacks.
        SELECT format('would have its copy published by %I, which is FOR ALL TABLES', pubname),
               'Until the conversion ends, give that name to a publication of the schemas or tables: '
               'drop one and create the other in one transaction. The subscribers need no change.'
        FROM pg_publication WHERE puballtables
        UNION ALL
        SELECT 'hides rows from its owner', 'Convert as a role with BYPASSRLS.' WHERE row_security_active(tbl)
        UNION ALL
        SELECT format('needs a copy, and %I may not create it in %s', current_user, place),
               format('Run GRANT CREATE ON %s TO %I for the conversion.', place, current_user)
        FROM (SELECT format('DATABASE %I', current_database()), has_database_privilege(current_database(), 'CREATE')
              UNION SELECT format('SCHEMA %s', c.relnamespace::regnamespace),
                           has_schema_privilege(c.relnamespace, 'CREATE')
              UNION SELECT format('TABLESPACE %I', spcname), has_tablespace_privilege(t.oid, 'CREATE')
                    FROM pg_class part JOIN pg_tablespace t ON t.oid = part.reltablespace
                    WHERE part.oid = ANY (c.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = tbl))
        ) places (place, allowed) WHERE NOT allowed
        UNION ALL
        SELECT format('has privileges that %s granted', grantor),
               'Convert as a member of that role, or have it revoke them first.'
        FROM (SELECT c.relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = tbl) lists (acl),
             shardid._grantors_out_of_reach(acl, c.relowner::regrole) grantor
        UNION ALL
        SELECT format('has the invalid index %s', indexrelid::regclass), 'Finish the index, or drop it.'
        FROM pg_index WHERE indrelid = tbl AND NOT indisvalid
        UNION ALL
        SELECT format('has the NOT NULL constraint %I, which is not valid', conname),
               'Validate the constraint, or drop it.'
        FROM pg_constraint WHERE conrelid = tbl AND contype = 'n' AND NOT convalidated
        UNION ALL
        SELECT format('is being copied into schema %s for another conversion', pronamespace::regnamespace),
               'Finish or cancel that conversion first. If its table is gone, drop the schema with CASCADE.'
        FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
        WHERE tgrelid = tbl AND tgname = 'shardid_capture' AND tbl NOT IN (SELECT source FROM shardid._copies(home))
        UNION ALL
        SELECT 'has the columns of a conversion that 0.2.0 began',
               'Remove them as "A conversion that 0.2.0 began" says, in the changelog.'
        FROM pg_trigger WHERE tgrelid = tbl AND tgname ^@ '~shardid_new_'
    ) blocker
    WHERE c.oid = tbl
$$;

-- The rights that this role lacks to name what the tables' parts and dependents use.
CREATE FUNCTION shardid._missing_rights(tables regclass[]) RETURNS TABLE (described text, privilege text)
LANGUAGE sql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
    WITH dependents AS (SELECT catalog, object FROM shardid._table_dependents(tables)),
    made (catalog, object) AS (
        TABLE dependents
        UNION SELECT r.tableoid, r.oid FROM dependents JOIN pg_rewrite r ON ev_class = object
              WHERE catalog = 'pg_class'::regclass
        UNION SELECT tableoid, oid FROM pg_constraint WHERE conrelid = ANY (tables) OR confrelid = ANY (tables)
        UNION SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = ANY (tables))
    SELECT pg_describe_object(catalog, object, 0), privilege
    FROM made JOIN pg_depend ON (classid, objid) = (catalog, object),
    pg_identify_object(refclassid, refobjid, 0) used, LATERAL (
        SELECT 'USAGE ON SCHEMA ' || used.schema WHERE NOT has_schema_privilege(to_regnamespace(used.schema), 'USAGE')
        UNION ALL
        SELECT 'EXECUTE ON FUNCTION ' || used.identity FROM pg_trigger t
        WHERE (t.tableoid, t.oid, tgfoid) = (catalog, object, refobjid)
          AND NOT has_function_privilege(tgfoid, 'EXECUTE')
    ) rights (privilege)
$$;

CREATE FUNCTION shardid._check_online(tbl regclass, key name, columns shardid._column[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables CONSTANT regclass[] := shardid._tables_of(columns);
    again CONSTANT text := 'Drop it before the conversion and create it again afterwards, or use shardid.convert.';
BEGIN
    PERFORM shardid._refuse(format('cannot convert %s online', tbl), array_agg(problem), array_agg(cure)) FROM (
        SELECT format('table %s %s', member, cause), cure
        FROM unnest(tables) member, shardid._copy_blockers(member, shardid._online_home(tbl))
        UNION ALL
        SELECT format('foreign key %I of %s must be made again, which %I may not do', conname, conrelid::regclass,
                      current_user),
               'Convert as a role that owns the referring table, and has REFERENCES on the other.'
        FROM shardid._foreign_keys(tables)
        WHERE NOT pg_has_role(shardid._owner_of('pg_class'::regclass, conrelid), 'USAGE')
           OR EXISTS (SELECT FROM unnest(confkey) number
                      WHERE NOT has_column_privilege(confrelid, number, 'REFERENCES'))
        UNION ALL
        SELECT format('%s uses a table that its copy will replace, and %s',
                      pg_describe_object(catalog, object, 0), cause), cure
        FROM shardid._table_dependents(tables), LATERAL (
            SELECT * FROM shardid._dependent_blockers(catalog, object, kind, circular)
            UNION ALL
            SELECT 'would be filled again under the lock', again FROM pg_class
            WHERE oid = shardid._relation_of(catalog, object)
              AND kind IN ('materialized view', 'index') AND relispopulated
            UNION ALL
            SELECT 'is part of such a table', again
            WHERE kind = 'default value' AND shardid._relation_of(catalog, object) = ANY (tables)
        ) blocker
        UNION ALL
        SELECT format('%s must be made again, which needs %s', described, privilege),
               format('Run GRANT %s TO %I for the conversion.', privilege, current_user)
        FROM shardid._missing_rights(tables)
        UNION ALL
        SELECT format('column %I of %s has no index, so its highest value would be sought under the lock', key, tbl),
               'Create an index on it concurrently first.'
        WHERE (tbl, key) NOT IN (SELECT relation, name FROM unnest(columns))
          AND NOT shardid._is_indexed(tbl, key)
    ) blockers (problem, cure);
END $$;

-- Whether an expression may give another result than it once did: it reads the clock or a setting, or it calls a
-- function that is not built in (its OID is 16384 or more), and so can be replaced.
CREATE FUNCTION shardid._may_drift(expression pg_node_tree) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT expression::text ~ 'SQLVALUEFUNCTION|COERCEVIAIO' OR EXISTS (
        SELECT FROM regexp_matches(expression::text, 'funcid (\d+)', 'g') called
        JOIN pg_proc p ON p.oid = called[1]::oid
        WHERE provolatile <> 'i' OR p.oid >= 16384)
$$;

-- A copy evaluates checks and generated columns for each row again. This reads a table where that may differ.
CREATE FUNCTION shardid._check_rows(source regclass, path text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    WITH doubts (condition, problem, cure) AS MATERIALIZED (
        SELECT format('NOT (%s)', pg_get_expr(conbin, conrelid)), format('no longer passes the check %I', conname),
               'Mend such rows, or add the check again as NOT VALID, or use shardid.convert.'
        FROM pg_constraint WHERE conrelid = source AND contype = 'c' AND convalidated AND shardid._may_drift(conbin)
        UNION ALL
        SELECT format('NOT pg_catalog.record_image_eq(ROW(%I), ROW((%s)::%s))',
                      attname, pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)),
               format('would get another value in its generated column %I', attname),
               'Use shardid.convert to keep the values. Or compute them again, with an UPDATE that sets a column '
               'of the expression to itself.'
        FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
        WHERE adrelid = source AND attgenerated = 's' AND shardid._may_drift(adbin))
    SELECT shardid._refuse(format('cannot convert %s online', source),
                           array_agg(format('table %s has a row that %s', source, problem)), array_agg(cure))
    FROM doubts
    WHERE shardid._evaluate(format('SELECT EXISTS (SELECT FROM ONLY %s WHERE %s)', source, condition), path)::boolean
$$;

-- A copy has another OID. Another role's table is not read, since planning a query on it can run that role's code.
CREATE FUNCTION shardid._check_stored_oids(tbl regclass, tables regclass[], path text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH holders AS MATERIALIZED (
        SELECT c.oid::regclass AS holder, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE atttypid = 'regclass'::regtype AND relkind = 'r' AND relpersistence <> 't'
          AND relnamespace IN (SELECT shardid._users_schemas()) AND has_table_privilege(c.oid, 'SELECT')
          AND relowner = (SELECT relowner FROM pg_class WHERE oid = tbl))
    SELECT shardid._refuse(
        format('cannot convert %s online', tbl),
        array_agg(format('column %I of %s holds the OID of a table that its copy will replace', attname, holder)),
        ARRAY['Change the column to text for the conversion, and back to regclass afterwards, or use shardid.convert.'])
    FROM holders
    WHERE shardid._evaluate(format(
        'SELECT EXISTS (SELECT FROM ONLY %s WHERE %I OPERATOR(pg_catalog.=) ANY (%L::pg_catalog.oid[]))',
        holder, attname, tables::oid[]), path)::boolean
$$;

CREATE FUNCTION shardid._warn_of_online(tables regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE WARNING 'the copies need about % of free disk, and as much WAL',
        pg_size_pretty((SELECT sum(pg_total_relation_size(tbl)) FROM unnest(tables) tbl));
    RAISE WARNING 'after the swap, prepared statements can fail with "cached plan must not change result type"' USING
        DETAIL = 'Also, a parameter that was prepared as an integer stays one, and refuses new IDs.',
        HINT = 'Renew the application''s connections right after the swap.';
    IF current_setting('statement_timeout') <> '0' THEN
        RAISE WARNING 'statement_timeout may cut the long steps short' USING HINT = 'Set it to 0 in this session.';
    END IF;
END $$;
