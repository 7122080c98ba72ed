-- A partition can be read and written by its own name, and then only its own privileges and policies count. These
-- write the statements that close that way in. They open nothing, since a copied grant or policy would outlast the
-- parent's.
--
-- Each takes the parent, the partition, which is null if it is yet to be made, and its name. There is nothing to do
-- for publications: one that has the parent has all its partitions.

-- The privileges on a table and on its columns.
CREATE FUNCTION shardid._grants(tbl regclass) RETURNS TABLE (grantee oid, privilege text, grantable boolean)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT grantee, privilege_type, is_grantable FROM pg_class, aclexplode(relacl) WHERE oid = tbl::oid
    UNION
    SELECT grantee, format('%s (%I)', privilege_type, attname), is_grantable
    FROM pg_attribute, aclexplode(attacl) WHERE attrelid = tbl::oid AND attnum > 0 AND NOT attisdropped
$$;

-- Revokes what the parent does not give, what could be granted onwards, and what would be a way around the parent's
-- security labels, rules or statement triggers.
CREATE FUNCTION shardid._revoke_surplus(tbl regclass, part regclass, name text) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH owner AS (SELECT relowner, relnamespace FROM pg_class WHERE oid = coalesce(part, tbl)::oid),
    surplus AS (
        SELECT g.* FROM shardid._grants(part) g, owner WHERE grantee <> relowner
        UNION
        SELECT grantee, privilege_type, is_grantable FROM pg_default_acl, aclexplode(defaclacl), owner
        WHERE part IS NULL AND defaclobjtype = 'r' AND pg_get_userbyid(defaclrole) = current_user
          AND defaclnamespace IN (0, relnamespace) AND grantee NOT IN (relowner, defaclrole)
        EXCEPT
        SELECT grantee, privilege, false FROM shardid._grants(tbl)
        WHERE NOT EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = ('pg_class'::regclass::oid, tbl::oid))
          AND (privilege LIKE 'SELECT%' OR NOT EXISTS (
              SELECT FROM pg_rewrite WHERE ev_class = tbl::oid
              UNION ALL SELECT FROM pg_trigger WHERE tgrelid = tbl::oid AND tgtype & 1 = 0))
    )
    SELECT format('REVOKE %s ON %s FROM %s CASCADE', string_agg(privilege, ', ' ORDER BY privilege), name,
                  CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM surplus GROUP BY grantee ORDER BY grantee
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

-- These and the parent's row security, which with no policy hides every row. Null if the partition lacks nothing.
CREATE FUNCTION shardid._protection(tbl regclass, part regclass, name text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(statement, '; ') FROM (
        SELECT format('ALTER TABLE %s %s ROW LEVEL SECURITY', name, action)
        FROM pg_class parent LEFT JOIN pg_class own ON own.oid = part::oid,
             LATERAL (VALUES ('ENABLE', parent.relrowsecurity, own.relrowsecurity),
                             ('FORCE', parent.relforcerowsecurity, own.relforcerowsecurity)) f (action, wanted, held)
        WHERE parent.oid = tbl::oid AND wanted AND held IS NOT TRUE
          -- The upkeep, which runs as the owner, must see the rows that wait in the default partition.
          AND (action <> 'FORCE' OR NOT EXISTS (SELECT FROM pg_partitioned_table WHERE partdefid = part::oid))
        UNION ALL SELECT shardid._revoke_surplus(tbl, part, name)
        UNION ALL SELECT shardid._copy_replica_identity(tbl, part, name)
    ) lacking (statement)
$$;
