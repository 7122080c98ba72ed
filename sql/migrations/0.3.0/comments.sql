-- Private routines and types no longer have comments in the database.
DO $$
DECLARE
    object text;
BEGIN
    FOR object IN
        SELECT CASE classoid WHEN 'pg_proc'::regclass THEN 'ROUTINE ' ELSE 'TYPE ' END || identity
        FROM pg_description, pg_identify_object(classoid, objoid, 0)
        WHERE objoid >= 16384 AND classoid IN ('pg_proc'::regclass, 'pg_type'::regclass) AND identity ^@ 'shardid._'
    LOOP
        EXECUTE format('COMMENT ON %s IS NULL', object);
    END LOOP;
END $$;
