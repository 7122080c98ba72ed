-- The script of 0.1.0 left roles in the privileges of its relations, and in their copies in pg_init_privs. No command
-- corrects a copy that names a dropped role.
DO $$
DECLARE
    relations CONSTANT regclass[] := '{shardid.all_shards, shardid.fences, shardid.layouts, shardid.status}';
    statement text;
BEGIN
    -- Of what that script or default privileges granted, only reading stays.
    FOR statement IN
        SELECT format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, oid::regclass,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class JOIN pg_init_privs ON (classoid, objoid, objsubid) = (pg_class.tableoid, oid, 0),
             aclexplode(initprivs)
        WHERE oid = ANY (relations::oid[]) AND grantee <> relowner AND privilege_type <> 'SELECT'
          AND (grantee = 0 OR grantee IN (SELECT oid FROM pg_roles))
    LOOP
        EXECUTE statement;
    END LOOP;

    -- What a lesser role has come to own must stay theirs.
    FOR statement IN
        SELECT format('ALTER TABLE %s OWNER TO %I', pg_class.oid::regclass, pg_get_userbyid(10))
        FROM pg_class JOIN pg_roles ON pg_roles.oid = relowner
        WHERE pg_class.oid = ANY (relations::oid[]) AND relkind <> 'S' AND rolsuper
    LOOP
        EXECUTE statement;
    END LOOP;
    EXECUTE format('ALTER SEQUENCE shardid.all_shards OWNER TO %I',
                   (SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'shardid'));

    PERFORM shardid._forget_initial_privileges(tableoid, oid) FROM pg_class WHERE oid = ANY (relations::oid[]);
    INSERT INTO pg_init_privs
    SELECT oid, tableoid, 0, 'e', acldefault('r', 10) || makeaclitem(0, 10, 'SELECT', false)
    FROM pg_class WHERE oid = ANY (relations::oid[]) AND relkind <> 'S' AND relowner = 10;
END $$;
