-- For each of our functions, an overload for each argument and each type that could reach it by an
-- implicit cast. Text stands for a literal with no type. A procedure overloads a function and the
-- other way round, so that choosing one is an error as soon as the call is parsed.
DO $$
DECLARE
    overload text;
BEGIN
    FOR overload IN
        SELECT format('CREATE %s %s.%I(%s) %s LANGUAGE sql AS ''''',
                      CASE prokind WHEN 'p' THEN 'FUNCTION' ELSE 'PROCEDURE' END, pronamespace::regnamespace, proname,
                      (SELECT string_agg(concat_ws(' ', quote_ident(nullif(proargnames[n], '')),
                                                   CASE n WHEN swapped THEN other ELSE proargtypes[n - 1] END::regtype), ', ' ORDER BY n)
                       FROM generate_series(1, given) n),
                      CASE prokind WHEN 'p' THEN 'RETURNS void' END)
        FROM pg_proc,
             generate_series(pronargs - pronargdefaults, pronargs::int) given,
             generate_series(1, given) swapped,
             LATERAL (
                 SELECT castsource FROM pg_cast WHERE casttarget = proargtypes[swapped - 1] AND castcontext = 'i'
                 UNION SELECT source.typarray FROM pg_cast JOIN pg_type source ON source.oid = castsource JOIN pg_type target ON target.oid = casttarget
                       WHERE target.typarray = proargtypes[swapped - 1] AND castcontext = 'i' AND source.typarray <> 0
                 UNION SELECT oid FROM pg_type WHERE typbasetype = proargtypes[swapped - 1] AND typnamespace = 'public'::regnamespace
                 UNION SELECT typbasetype FROM pg_type WHERE oid = proargtypes[swapped - 1] AND typbasetype <> 0
                 UNION SELECT 'text'::regtype
             ) types (other)
        WHERE pronamespace IN ('public'::regnamespace, 'shardid'::regnamespace) AND other <> proargtypes[swapped - 1]
          AND NOT EXISTS (SELECT FROM pg_type WHERE oid = ANY (proargtypes) AND typtype = 'p')
    LOOP
        BEGIN
            EXECUTE overload;
        EXCEPTION WHEN duplicate_function THEN
        END;
    END LOOP;
END $$;
