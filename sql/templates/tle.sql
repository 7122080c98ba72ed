-- pg_shardid @version@, the SQL edition, for pg_tle. Run it as a member of pgtle_admin, in a database that has
-- the extension pg_tle. CREATE EXTENSION pg_shardid then works in that database.
SELECT pgtle.install_extension('pg_shardid', '@version@', '64-bit, time-ordered, sharded IDs', $_pg_tle_$
@script@$_pg_tle_$);
