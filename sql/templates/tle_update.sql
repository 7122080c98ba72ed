-- pg_shardid @version@, the SQL edition, for a database whose pg_tle has @release@. Run it as a member of pgtle_admin,
-- and then ALTER EXTENSION pg_shardid UPDATE. That runs two scripts, the core and the rest, as an installation does.
SELECT pgtle.install_update_path('pg_shardid', '@release@', '@core_version@', $_pg_tle_$
@core@$_pg_tle_$);
SELECT pgtle.install_update_path('pg_shardid', '@core_version@', '@version@', $_pg_tle_$
@rest@$_pg_tle_$);
-- pg_dump puts only the first update of a chain before CREATE EXTENSION, so a restore needs this shorter one.
SELECT pgtle.install_extension_version_sql('pg_shardid', '@new_core_version@', $_pg_tle_$
@new_core@$_pg_tle_$);
SELECT pgtle.install_update_path('pg_shardid', '@new_core_version@', '@version@', $_pg_tle_$
@new_rest@$_pg_tle_$);
SELECT pgtle.set_default_version('pg_shardid', '@version@');
