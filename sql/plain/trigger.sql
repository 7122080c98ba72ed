-- Refuses a column that next_id_trigger cannot use.
CREATE FUNCTION shardid._check_trigger_column(tbl oid, column_name text, is_id boolean) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    declared regtype := (SELECT atttypid FROM pg_attribute
                         WHERE attrelid = tbl AND attname = column_name::name AND attnum > 0 AND NOT attisdropped);
BEGIN
    IF declared IS NULL THEN
        RAISE undefined_column USING MESSAGE = format('column %s does not exist', shardid._quote(column_name));
    ELSIF declared = 'bigint'::regtype OR NOT is_id AND declared = ANY ('{smallint,integer}'::regtype[]) THEN
        RETURN;
    -- A domain has the output function of the type under it.
    ELSIF is_id OR (SELECT typoutput::text !~ '^int[248]out$' FROM pg_type WHERE oid = declared::oid) THEN
        RAISE datatype_mismatch USING
            MESSAGE = format('column %s is of type %s', shardid._quote(column_name), declared),
            DETAIL = format('It must be %s.', CASE WHEN is_id THEN 'bigint' ELSE 'smallint, integer or bigint' END);
    END IF;
END $$;
