-- Refuses a column that a trigger cannot use.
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

-- Checks how a trigger fires and its arguments, and reads the last two. The third is a count of shards from 1, or a
-- shard from 0. It is checked against the layout for every row, or a mistake would show only with some.
CREATE FUNCTION shardid._read_trigger(
    function text, parameters text[], lowest integer, fires text[], tbl oid, arguments text[],
    OUT number bigint, OUT layout shardid._packing)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    usage CONSTANT text := format('Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION %s(%s [, layout]).',
                                  function, array_to_string(parameters, ', '));
    given CONSTANT integer := coalesce(cardinality(arguments), 0);
BEGIN
    IF fires <> '{BEFORE,INSERT,ROW}' THEN
        RAISE trigger_protocol_violated USING
            MESSAGE = format('%s must fire before each inserted row', function), HINT = usage;
    ELSIF given NOT IN (3, 4) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%s needs 3 or 4 arguments and has %s', function, given), HINT = usage;
    END IF;
    layout := CASE given WHEN 4 THEN shardid._read_layout(arguments[3]) ELSE shardid._read_layout('instagram') END;
    number := shardid._whole_number(shardid._to_ascii(arguments[2]), layout.max_shard + lowest);
    IF (number >= lowest) IS NOT TRUE THEN
        PERFORM shardid._out_of_range(parameters[3], shardid._quote(arguments[2]),
            format('This layout allows a whole number from %s to %s.', lowest, layout.max_shard + lowest), usage);
    END IF;
    PERFORM shardid._check_trigger_column(tbl, arguments[0], true),
            shardid._check_trigger_column(tbl, arguments[1], false);
END $$;
