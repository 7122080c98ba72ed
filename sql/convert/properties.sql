-- The statements that give a new object the comments, grants and options of the one that it replaces.

-- An object as DROP and COMMENT ON name it.
CREATE FUNCTION shardid._object_name(catalog regclass, object oid, number integer) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT CASE WHEN number <> 0 THEN 'COLUMN' WHEN type = 'statistics object' THEN 'STATISTICS'
                    WHEN type = 'table constraint' THEN 'CONSTRAINT' ELSE upper(type COLLATE "C") END || ' ' || identity
        FROM pg_identify_object(catalog, object, number));
END $$;

-- The statements that restore an object's comment and security labels.
CREATE FUNCTION shardid._comments(catalog regclass, object oid, number integer) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('COMMENT ON %s IS %L', shardid._object_name(catalog, object, number), description)
    FROM pg_description WHERE (objoid, classoid, objsubid) = (object, catalog, number)
    UNION ALL
    SELECT format('SECURITY LABEL FOR %I ON %s IS %L', provider, shardid._object_name(catalog, object, number), label)
    FROM pg_seclabel WHERE (objoid, classoid, objsubid) = (object, catalog, number);
END $$;

-- Stored options as WITH and SET take them, or null.
CREATE FUNCTION shardid._option_list(options text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT string_agg(format('%s = %L', option_name, option_value), ', ') FROM pg_options_to_table(options)
        -- Some releases keep this on every column for themselves. pg_dump leaves it out too.
        WHERE option_name <> 'pg_attver');
END $$;

-- The statements that grant what an access list holds. A grant that another role passed on is made as that role, so
-- that it still ends with that role's own.
CREATE FUNCTION shardid._grants(target text, column_name name, acl aclitem[], owner regrole) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT statement FROM (
        SELECT grantor, min(ordinality) AS position, format('GRANT %s ON %s TO %s%s',
                   string_agg(concat(privilege_type, ' (' || quote_ident(column_name) || ')'), ', '
                              ORDER BY ordinality), target,
                   CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                   CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END) AS command
        FROM aclexplode(nullif(acl::text, '{}')::aclitem[]) WITH ORDINALITY GROUP BY grantor, grantee, is_grantable
    ) grants, unnest(CASE WHEN grantor = owner THEN ARRAY[command] ELSE ARRAY[
        format('SET LOCAL ROLE %s', grantor::regrole), command,
        format('SET LOCAL role = %L', current_setting('role'))] END)
        WITH ORDINALITY s (statement, part)
    ORDER BY position, part;
END $$;

-- The statements that leave a new object with exactly these privileges. A new object starts with the default privileges
-- of whoever makes it.
CREATE FUNCTION shardid._privileges(target text, acl aclitem[], built_in aclitem[], owner regrole) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    defaults CONSTANT aclitem[] := ARRAY(
        SELECT unnest(defaclacl) FROM pg_default_acl WHERE pg_get_userbyid(defaclrole) = current_user);
BEGIN
    IF acl IS NOT NULL OR EXISTS (SELECT FROM pg_default_acl WHERE pg_get_userbyid(defaclrole) = current_user) THEN
        RETURN QUERY
        SELECT format('REVOKE ALL ON %s FROM PUBLIC, %s', target, string_agg(DISTINCT grantee::regrole::text, ', '))
        FROM aclexplode(built_in || defaults) WHERE grantee <> 0;
        RETURN QUERY SELECT shardid._grants(target, NULL::name, coalesce(acl, built_in), owner);
    END IF;
END $$;

-- The statements that restore a column's options, comment and grants.
CREATE FUNCTION shardid._column_properties(relation regclass, number smallint) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET %s', relation, attname, setting)
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid, unnest(ARRAY[
        'STATISTICS ' || nullif(attstattarget, -1),
        '(' || shardid._option_list(attoptions) || ')',
        'STORAGE ' || CASE nullif(attstorage, typstorage)
            WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
        -- PostgreSQL 13 has no such column.
        'COMPRESSION ' || CASE to_jsonb(a) ->> 'attcompression' WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END]) setting
    WHERE (attrelid, attnum) = (relation, number) AND setting IS NOT NULL
    UNION ALL
    SELECT shardid._comments('pg_class'::regclass, relation::oid, number::int4)
    UNION ALL
    SELECT shardid._grants('TABLE ' || relation, attname, attacl, shardid._owner_of('pg_class'::regclass, attrelid))
    FROM pg_attribute WHERE (attrelid, attnum) = (relation, number) AND attacl IS NOT NULL;
END $$;

-- The statements that restore an index's options, roles and comments.
CREATE FUNCTION shardid._index_properties(index regclass) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT statement FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid, unnest(ARRAY[
        format('ALTER INDEX %s SET (', index) || shardid._option_list(c.reloptions) || ')',
        (SELECT format('ALTER INDEX %s SET TABLESPACE %I', index, spcname)
         FROM pg_tablespace WHERE oid = c.reltablespace),
        CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, relname) END,
        CASE WHEN indisreplident
             THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', indrelid::regclass, relname) END]) statement
    WHERE i.indexrelid = index AND statement IS NOT NULL
    UNION ALL
    SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', index, attnum, attstattarget)
    FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0
    UNION ALL
    SELECT shardid._comments('pg_class'::regclass, index::oid, 0)
    UNION ALL
    SELECT shardid._comments('pg_constraint'::regclass, refobjid, 0)
    FROM pg_depend
    WHERE (classid, objid, refclassid, deptype) = ('pg_class'::regclass, index, 'pg_constraint'::regclass, 'i')
$$;
