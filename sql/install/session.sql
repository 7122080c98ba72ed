-- The script may run as a superuser, so nothing in the extension's schema may stand in for a built-in.
SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL check_function_bodies = off;

-- For privileges.sql, which leaves the owners' grants on these as they are.
SELECT set_config('pg_shardid.earlier_relations',
                  ARRAY(SELECT oid FROM pg_class WHERE relnamespace = to_regnamespace('shardid')::oid)::text, true);
