# The plan by which a query ran, as one text.
statement ok
CREATE FUNCTION plan_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    line text;
    plan text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF) ' || query LOOP
        plan := concat_ws(E'\n', plan, line);
    END LOOP;
    RETURN plan;
END
$$
