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
        SELECT format('would have its copy published by %I, which is FOR ALL TABLES', pubname),
               'Move the subscribers to a publication that names its tables or schemas, and drop this one.'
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
               'Remove them as "A conversion that 0.2.0 began" says, in the manual''s page on converting online.'
        FROM pg_trigger WHERE tgrelid = tbl AND tgname ^@ '~shardid_new_'
    ) blocker
    WHERE c.oid = tbl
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
        SELECT format('column %I of %s has no index, so its highest value would be sought under the lock', key, tbl),
               'Create an index on it concurrently first.'
        WHERE (tbl, key) NOT IN (SELECT relation, name FROM unnest(columns))
          AND NOT shardid._is_indexed(tbl, key)
    ) blockers (problem, cure);
END $$;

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
