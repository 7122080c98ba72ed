-- An installation ends by granting every role what it needs. This notes what an owner has revoked from an earlier one,
-- as the statements that revoke it again. Where privileges were never set, as after some restores, nothing was revoked.
SELECT set_config('pg_shardid.revokes', coalesce(string_agg(statement, ';'), ''), true)
FROM pg_namespace AS schema, LATERAL (
    SELECT 'REVOKE USAGE ON SCHEMA shardid FROM PUBLIC'
    WHERE nspacl IS NOT NULL AND NOT has_schema_privilege('public', schema.oid, 'USAGE')
    UNION ALL
    SELECT format('REVOKE %s ON %s FROM PUBLIC', privilege, oid::regclass)
    FROM pg_class, unnest(CASE relkind WHEN 'S' THEN '{SELECT,USAGE,UPDATE}'::text[] ELSE '{SELECT}' END) AS privilege
    WHERE relnamespace = schema.oid AND relowner = nspowner AND relacl IS NOT NULL
      AND NOT EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee = 0 AND privilege_type = privilege)
      AND NOT EXISTS (SELECT FROM pg_attribute, aclexplode(attacl) WHERE attrelid = pg_class.oid AND grantee = 0)
      -- shardid.setup() drops the native edition's counters.
      AND relname::text !~ '^(shard_[0-9]+|otid_counter)$'
) AS revoked (statement)
WHERE nspname = 'shardid' AND to_regproc('shardid.setup') IS NOT NULL;
