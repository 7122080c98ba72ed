-- A partition can be read and written by its own name, and then only its own privileges and policies count. It also
-- writes its own WAL. PostgreSQL gives it none of this from its parent, so these write the statements that do.
--
-- Each takes the parent, the partition, which is null if it is yet to be made, and its name. There is nothing to do
-- for publications: one that has the parent has all its partitions.

-- The privileges on a table and on its columns.
CREATE FUNCTION shardid._grants(tbl regclass) RETURNS TABLE (grantee oid, privilege text, grantable boolean)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT grantee, privilege_type, is_grantable
    FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) WHERE oid = tbl::oid
    UNION
    SELECT grantee, format('%s (%I)', privilege_type, attname), is_grantable
    FROM pg_attribute, aclexplode(attacl) WHERE attrelid = tbl::oid AND attnum > 0 AND NOT attisdropped
$$;

-- A role as GRANT and CREATE POLICY name it.
CREATE FUNCTION shardid._grantee(role oid) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END
$$;

-- Gives a partition the parent's privileges, and no others. It gets none that would be a way around the parent's
-- security labels, rules or statement triggers.
CREATE FUNCTION shardid._copy_privileges(tbl regclass, part regclass, name text) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH owner AS (SELECT relowner, relnamespace FROM pg_class WHERE oid = coalesce(part, tbl)::oid),
    wanted AS (
        SELECT g.* FROM shardid._grants(tbl) g, owner
        WHERE grantee <> relowner
          AND NOT EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = ('pg_class'::regclass::oid, tbl::oid))
          AND (privilege LIKE 'SELECT%' OR NOT EXISTS (
              SELECT FROM pg_rewrite WHERE ev_class = tbl::oid
              UNION ALL SELECT FROM pg_trigger WHERE tgrelid = tbl::oid AND tgtype & 1 = 0))
    ),
    held AS (
        SELECT g.* FROM shardid._grants(part) g, owner WHERE grantee <> relowner
        UNION
        SELECT grantee, privilege_type, is_grantable FROM pg_default_acl, aclexplode(defaclacl), owner
        WHERE part IS NULL AND defaclobjtype = 'r' AND pg_get_userbyid(defaclrole) = current_user
          AND defaclnamespace IN (0, relnamespace) AND grantee NOT IN (relowner, defaclrole)
    ),
    surplus AS (TABLE held EXCEPT TABLE wanted),
    -- A REVOKE also takes what its roles have granted onwards, so all is granted again after one.
    missing AS (TABLE wanted EXCEPT SELECT * FROM held WHERE NOT EXISTS (TABLE surplus))
    SELECT format('REVOKE ALL ON %s FROM %s CASCADE', name, string_agg(DISTINCT shardid._grantee(grantee), ', '))
    FROM held HAVING EXISTS (TABLE surplus)
    UNION ALL (
        SELECT format('GRANT %s ON %s TO %s%s', string_agg(privilege, ', ' ORDER BY privilege), name,
                      shardid._grantee(grantee), CASE WHEN grantable THEN ' WITH GRANT OPTION' END)
        FROM missing GROUP BY grantee, grantable ORDER BY grantee, grantable)
$$;

-- A policy's condition for a partition. Its subqueries call the row by the parent's name, so it is given that name.
CREATE FUNCTION shardid._condition_on(name text, tbl regclass, condition pg_node_tree) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN strpos(printed, quote_ident(relname) || '.') = 0 THEN printed
                ELSE format('(SELECT %s FROM (SELECT %s) %I)', printed, (
                    SELECT string_agg(format('%s.%I', name, attname), ', ' ORDER BY attnum)
                    FROM pg_attribute WHERE attrelid = tbl::oid AND attnum > 0 AND NOT attisdropped), relname) END
    FROM pg_class, pg_get_expr(condition, oid) printed WHERE oid = tbl::oid
$$;

-- Gives a partition the parent's row security. A copy's comment says what it is a copy of, so that one is replaced
-- when the parent's policy changes, and a policy that was written for the partition stays.
CREATE FUNCTION shardid._copy_policies(tbl regclass, part regclass, name text) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    WITH wanted AS (
        SELECT polname, definition,
               'Copied from the parent by shardid.keep_partitions: '
                   || left(encode(sha256(textsend(definition)), 'hex'), 16) AS note
        FROM pg_policy, concat_ws(' ',
            CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
            'FOR', CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                               WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
            'TO', (SELECT string_agg(shardid._grantee(role), ', ') FROM unnest(polroles) role),
            'USING (' || shardid._condition_on(name, tbl, polqual) || ')',
            'WITH CHECK (' || shardid._condition_on(name, tbl, polwithcheck) || ')') definition
        WHERE polrelid = tbl::oid
    ),
    held AS (SELECT polname, obj_description(oid, 'pg_policy') AS note FROM pg_policy WHERE polrelid = part::oid),
    outdated AS (
        SELECT polname FROM held
        WHERE note LIKE 'Copied from the parent by %' AND (polname, note) NOT IN (SELECT polname, note FROM wanted)
    )
    (SELECT format('DROP POLICY %I ON %s', polname, name) FROM outdated ORDER BY polname)
    UNION ALL (
        SELECT format('CREATE POLICY %1$I ON %2$s %3$s; COMMENT ON POLICY %1$I ON %2$s IS %4$L',
                      polname, name, definition, note)
        FROM wanted WHERE polname NOT IN (SELECT polname FROM held EXCEPT TABLE outdated) ORDER BY polname)
    UNION ALL
    SELECT format('ALTER TABLE %s %s ROW LEVEL SECURITY', name, action)
    FROM pg_class parent LEFT JOIN pg_class own ON own.oid = part::oid,
         LATERAL (VALUES ('ENABLE', parent.relrowsecurity, own.relrowsecurity),
                         ('FORCE', parent.relforcerowsecurity, own.relforcerowsecurity)) flags (action, wanted, held)
    WHERE parent.oid = tbl::oid AND wanted AND held IS NOT TRUE
$$;

-- Gives a partition the parent's replica identity, unless it was given one of its own.
CREATE FUNCTION shardid._copy_replica_identity(tbl regclass, part regclass, name text) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE relreplident
        WHEN 'f' THEN format('ALTER TABLE %s REPLICA IDENTITY FULL', name)
        WHEN 'n' THEN format('ALTER TABLE %s REPLICA IDENTITY NOTHING', name)
        -- PostgreSQL names the partition's index as it makes it.
        ELSE format('DO %L', format(
            'BEGIN EXECUTE %L || (SELECT quote_ident(relname) FROM pg_partition_tree(%L) JOIN pg_class ON oid = relid '
            'JOIN pg_index ON indexrelid = oid WHERE indrelid = %L::regclass); END',
            format('ALTER TABLE %s REPLICA IDENTITY USING INDEX ', name), indexrelid::regclass, name))
    END
    FROM pg_class LEFT JOIN pg_index ON indrelid = oid AND indisreplident AND indisvalid
    WHERE oid = tbl::oid AND (relreplident IN ('f', 'n') OR indexrelid IS NOT NULL)
      AND NOT EXISTS (SELECT FROM pg_class WHERE oid = part::oid AND relreplident <> 'd')
$$;

-- All of these as one text, or null if the partition lacks nothing.
CREATE FUNCTION shardid._protection(tbl regclass, part regclass, name text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT nullif(array_to_string(ARRAY(SELECT shardid._copy_policies(tbl, part, name))
                                  || ARRAY(SELECT shardid._copy_privileges(tbl, part, name))
                                  || ARRAY(SELECT shardid._copy_replica_identity(tbl, part, name)), '; '), '')
$$;
