-- Each GRANT in a script copies its object's privileges to pg_init_privs, and pg_dump prints how they differ since.
-- Before PostgreSQL 17 that copy follows no change of owner and no DROP ROLE. So the tables and views go to role 10,
-- the bootstrap superuser, and the copies for the schema and its sequences, which have another owner, are removed.
DO $$
DECLARE
    schema CONSTANT pg_namespace := (SELECT pg_namespace FROM pg_namespace WHERE nspname = 'shardid');
    relation record;
    grantee text;
BEGIN
    FOR relation IN
        SELECT c.oid::regclass AS name, relkind, relowner, relacl
        FROM pg_class c JOIN pg_depend ON (classid, objid, deptype) = (c.tableoid, c.oid, 'e')
        WHERE relnamespace = schema.oid AND relkind IN ('r', 'v', 'S')
          AND c.oid <> ALL (current_setting('pg_shardid.earlier_relations')::oid[])
    LOOP
        -- Default privileges are meant for the application's relations.
        FOR grantee IN
            SELECT DISTINCT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
            FROM aclexplode(relation.relacl) AS acl WHERE acl.grantee <> relation.relowner
        LOOP
            EXECUTE format('REVOKE ALL ON %s FROM %s', relation.name, grantee);
        END LOOP;
        EXECUTE format('ALTER TABLE %1$s OWNER TO %2$I; GRANT SELECT ON %1$s TO PUBLIC', relation.name,
                       pg_get_userbyid(CASE relation.relkind WHEN 'S' THEN schema.nspowner ELSE 10 END));
    END LOOP;
    FOR grantee IN
        SELECT CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END
        FROM pg_default_acl, aclexplode(defaclacl) AS acl
        WHERE defaclobjtype = 'n' AND acl.grantee <> schema.nspowner AND privilege_type = 'CREATE'
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA shardid FROM %s CASCADE', grantee);
    END LOOP;
END $$;

-- Constraint fences_writer_check narrows this. A grant on the whole table would let anyone lock it.
--since 0.2.0
GRANT INSERT (shard_id, generation, fenced, ceiling_ms), UPDATE (generation, fenced, ceiling_ms)
    ON shardid.fences TO PUBLIC;

SELECT shardid.attach_sequences();

SELECT shardid._forget_initial_privileges(tableoid, oid) FROM pg_namespace WHERE nspname = 'shardid';
SELECT shardid._forget_initial_privileges(tableoid, oid) FROM pg_class
WHERE relnamespace = 'shardid'::regnamespace::oid AND relkind IN ('r', 'v', 'S') AND (relkind = 'S' OR relowner <> 10);
