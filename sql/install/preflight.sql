-- The PL/pgSQL recipe is usually public.next_id(OUT result bigint).
DO $$
DECLARE
    clash regprocedure := (
        SELECT function.oid
        FROM pg_proc AS function JOIN pg_extension ON extname = 'pg_shardid' AND extnamespace = pronamespace
        WHERE proname = 'next_id' AND oidvectortypes(proargtypes) IN ('', 'bigint')
        ORDER BY pronargs LIMIT 1);
BEGIN
    IF clash IS NOT NULL THEN
        RAISE duplicate_function USING
            MESSAGE = format('function %s already exists', clash),
            DETAIL = 'pg_shardid has a function of that name and those arguments.',
            HINT = format('Run ALTER FUNCTION %s RENAME TO old_next_id, which column defaults follow, '
                          'or create the extension in another schema.', clash);
    END IF;
END
$$;
