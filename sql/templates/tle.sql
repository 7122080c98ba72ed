-- pg_shardid @version@, the SQL edition, for pg_tle. Run it as a member of pgtle_admin, in a database that has
-- the extension pg_tle. CREATE EXTENSION pg_shardid then works in that database.
--
-- dbdev takes 250,000 characters in a script, and only numbers in a version. So the core is a version of its own,
-- and an update adds the rest. CREATE EXTENSION runs both.
SELECT pgtle.install_extension('pg_shardid', '@core_version@', '64-bit, time-ordered, sharded IDs', $_pg_tle_$
@core@$_pg_tle_$);
SELECT pgtle.install_update_path('pg_shardid', '@core_version@', '@version@', $_pg_tle_$
@rest@$_pg_tle_$);
SELECT pgtle.set_default_version('pg_shardid', '@version@');
