-- This comes last, and leaves no role in a privilege that a script made. Then REASSIGN OWNED and
-- DROP ROLE have nothing to miss. Role 10 is the bootstrap superuser, who cannot be dropped.
SET LOCAL search_path = pg_catalog, pg_temp;

SELECT shardid.attach_sequences();

DO $$
DECLARE
    schema pg_namespace := (SELECT pg_namespace FROM pg_namespace WHERE nspname = 'shardid');
    members oid[] := ARRAY(
        SELECT pg_class.oid
        FROM pg_class JOIN pg_depend ON (classid, objid, deptype) = (pg_class.tableoid, pg_class.oid, 'e')
        WHERE relnamespace = schema.oid AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_shardid'));
    statement text;
BEGIN
    -- Of what default privileges or an earlier script granted, only reading stays.
    FOR statement IN
        SELECT format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, object,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM (SELECT oid::regclass::text, grantee, privilege_type
              FROM pg_class JOIN pg_init_privs ON (classoid, objoid, objsubid) = (pg_class.tableoid, oid, 0),
                   aclexplode(initprivs)
              WHERE oid = ANY (members) AND grantee <> relowner AND privilege_type <> 'SELECT'
              UNION
              SELECT 'SCHEMA shardid', grantee, privilege_type
              FROM pg_default_acl, aclexplode(defaclacl)
              WHERE defaclobjtype = 'n' AND grantee <> schema.nspowner AND privilege_type = 'CREATE'
             ) AS granted (object, grantee, privilege_type)
        WHERE grantee = 0 OR grantee IN (SELECT oid FROM pg_roles)
    LOOP
        EXECUTE statement;
    END LOOP;

    -- A superuser who created the extension may leave too. What a lesser role owns must stay theirs.
    FOR statement IN
        SELECT format('ALTER TABLE %s OWNER TO %I', pg_class.oid::regclass, pg_get_userbyid(10))
        FROM pg_class JOIN pg_roles ON pg_roles.oid = relowner
        WHERE pg_class.oid = ANY (members) AND relkind IN ('r', 'v') AND rolsuper
    LOOP
        EXECUTE statement;
    END LOOP;
    EXECUTE format('ALTER SEQUENCE shardid.all_shards OWNER TO %I', pg_get_userbyid(schema.nspowner));
    -- Constraint fences_writer_check narrows this. A grant on the whole table would let anyone lock it.
    GRANT INSERT (shard_id, generation, fenced, ceiling_ms), UPDATE (generation, fenced, ceiling_ms)
        ON shardid.fences TO PUBLIC;

    -- Each GRANT in a script copies its object's privileges to pg_init_privs, even for an object that
    -- is no member, and pg_dump prints only how they differ since. Before PostgreSQL 17 that copy
    -- follows no change of owner and no DROP ROLE. No command corrects it.
    WITH object (class, id, is_fixed) AS (
        SELECT tableoid, oid, relowner = 10 AND relkind <> 'S'
        FROM pg_class WHERE oid = ANY (members) OR (relnamespace = schema.oid AND relkind = 'S')
        UNION ALL
        SELECT 'pg_namespace'::regclass::oid, schema.oid, false
    ), corrected AS (
        UPDATE pg_init_privs SET initprivs = acldefault('r', 10) || makeaclitem(0, 10, 'SELECT', false)
        FROM object WHERE (classoid, objoid, objsubid) = (class, id, 0) AND is_fixed
    ), forgotten AS (
        DELETE FROM pg_init_privs USING object WHERE (classoid, objoid) = (class, id) AND NOT is_fixed
    )
    DELETE FROM pg_shdepend USING object, pg_database
    WHERE datname = current_database() AND (dbid, classid, objid, deptype) = (pg_database.oid, class, id, 'i');
END
$$;
