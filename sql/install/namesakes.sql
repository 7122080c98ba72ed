-- PostgreSQL reads an untyped argument as text where it can, so id_decode($1) prefers pg_hashids' function.
DO $$
DECLARE
    namesakes text := (
        WITH function AS (
            SELECT oid, proname, oid = ANY (string_to_array(@everyday@, ';')::regprocedure[]::oid[]) AS is_ours
            FROM pg_proc WHERE pronamespace = '@extschema@'::regnamespace::oid)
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
