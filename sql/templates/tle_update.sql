-- pg_shardid @version@, the SQL edition, for a database whose pg_tle has @release@. Run it as a member of pgtle_admin,
-- and then ALTER EXTENSION pg_shardid UPDATE.
SELECT pgtle.install_update_path('pg_shardid', '@release@', '@version@', $_pg_tle_$
@script@$_pg_tle_$);
SELECT pgtle.set_default_version('pg_shardid', '@version@');
