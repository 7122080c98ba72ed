# For tables of refusals: a statement's SQLSTATE, and its message, detail and hint. What it did is undone.
statement ok
CREATE FUNCTION error_of(statement text, OUT state text, OUT words text) LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE statement;
    RAISE 'succeeded' USING ERRCODE = 'OKAY0';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    state := SQLSTATE;
    words := concat_ws(' ', SQLERRM, nullif(detail, ''), nullif(hint, ''));
END
$$
