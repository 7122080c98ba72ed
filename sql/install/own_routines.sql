-- Replacing a function keeps its owner. The extension's owner could have added one under a name that is new here, and
-- would then be able to alter a function in C.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        SELECT pg_proc.oid FROM pg_proc JOIN pg_roles ON pg_roles.oid = proowner
        WHERE pg_proc.oid = ANY (string_to_array(@routines@, ';')::regprocedure[]::oid[]) AND NOT rolsuper
    LOOP
        EXECUTE format('ALTER ROUTINE %s OWNER TO %I', routine, pg_get_userbyid(10));
    END LOOP;
END $$;
