-- PostgreSQL reads an untyped argument as text where it can, so id_decode($1) prefers pg_hashids' function.
DO $$
DECLARE
    namesakes text := (
        WITH function AS (
            SELECT pg_proc.oid, proname, objid IS NOT NULL AS is_ours
            FROM pg_extension JOIN pg_proc ON pronamespace = extnamespace
            LEFT JOIN pg_depend
                ON (classid, objid, refobjid, deptype) = (pg_proc.tableoid, pg_proc.oid, pg_extension.oid, 'e')
            WHERE extname = 'pg_shardid')
        SELECT string_agg(oid::regprocedure::text, ', ' ORDER BY proname, oid)
        FROM function WHERE NOT is_ours AND proname IN (SELECT proname FROM function WHERE is_ours));
BEGIN
    IF namesakes IS NOT NULL THEN
        RAISE WARNING USING
            ERRCODE = 'ambiguous_function',
            MESSAGE = format('functions of pg_shardid share their names with %s', namesakes),
            DETAIL = 'A call whose arguments are not exactly of pg_shardid''s types may run the other function.',
            HINT = 'Cast the arguments, as in id_decode($1::bigint), '
                   'or keep the two in different schemas and qualify the calls.';
    END IF;
END
$$;
