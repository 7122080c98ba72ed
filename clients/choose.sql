-- Installs or updates pg_shardid @version@, and is safe to run again. Run it as the database's owner, in one transaction.
-- It takes the native extension where the database has it or the server offers it, and else the SQL edition.
DO $choose$
DECLARE
    release CONSTANT integer[] := pg_catalog.string_to_array('@version@', '.');
    -- Patch releases of the library serve each other's packages.
    series CONSTANT integer[] := release[1 : 2];
    native integer[];
    offered integer[];
    is_due boolean := false;
BEGIN
    -- Several processes of one application may start at once.
    PERFORM pg_catalog.pg_advisory_xact_lock(1936222564::bigint);
    SELECT pg_catalog.string_to_array(extversion, '.') INTO native
    FROM pg_catalog.pg_extension WHERE extname = 'pg_shardid';
    SELECT pg_catalog.string_to_array(default_version, '.') INTO offered
    FROM pg_catalog.pg_available_extensions WHERE name = 'pg_shardid';

    IF native >= series THEN
        NULL;
    ELSIF native < series AND offered >= series THEN
        ALTER EXTENSION pg_shardid UPDATE;
    ELSIF native < series THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = pg_catalog.format('the extension pg_shardid %s is too old for the package @version@',
                                        pg_catalog.array_to_string(native, '.')),
            HINT = 'Install the files of @version@ on the server, and run this again.';
    ELSIF pg_catalog.to_regproc('shardid.version') IS NOT NULL THEN
        is_due := pg_catalog.string_to_array(shardid.version(), '.')::integer[] < release
                  OR (@full@ AND pg_catalog.to_regproc('shardid.keep_partitions') IS NULL)
                  -- A tool that syncs schemas may have dropped these, and the file repairs that.
                  OR pg_catalog.to_regclass('shardid.fences') IS NULL
                  OR pg_catalog.to_regclass('shardid.all_shards') IS NULL;
    -- The type is what remains of an SQL edition that has lost its schema.
    ELSIF offered >= series AND pg_catalog.to_regtype('id_layout') IS NULL THEN
        CREATE EXTENSION pg_shardid;
    ELSE
        is_due := true;
    END IF;
    PERFORM pg_catalog.set_config('pg_shardid.install_is_due', is_due::text, false);
END
$choose$;
