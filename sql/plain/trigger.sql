-- Refuses a column that the triggers cannot use.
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

-- The body of both triggers. It returns the row with its ID.
CREATE FUNCTION shardid._fill_id(new_row anyelement, tbl oid, arguments text[], in_time boolean, by_parent boolean)
RETURNS anyelement LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    trigger_name CONSTANT text := CASE WHEN by_parent THEN 'next_id_parent_trigger' ELSE 'next_id_trigger' END;
    number_name CONSTANT text := CASE WHEN by_parent THEN 'default_shard' ELSE 'shard_count' END;
    lowest CONSTANT bigint := CASE WHEN by_parent THEN 0 ELSE 1 END;
    usage CONSTANT text := format(
        'Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION %s(id_column, %s_column, %s [, layout]).',
        trigger_name, CASE WHEN by_parent THEN 'parent' ELSE 'source' END, number_name);
    layout shardid._packing;
    number bigint;
    id bigint;
    source bigint;
    shard bigint;
BEGIN
    IF NOT in_time THEN
        RAISE trigger_protocol_violated USING
            MESSAGE = format('%s must fire before each inserted row', trigger_name), HINT = usage;
    ELSIF coalesce(cardinality(arguments), 0) NOT IN (3, 4) THEN
        RAISE invalid_parameter_value USING HINT = usage,
            MESSAGE = format('%s needs 3 or 4 arguments and has %s', trigger_name, coalesce(cardinality(arguments), 0));
    END IF;
    layout := shardid._read_layout(coalesce(arguments[3], 'instagram'));
    -- Checked for every row, or a mistake would show only for some.
    number := shardid._whole_number(shardid._to_ascii(arguments[2]), layout.max_shard + lowest);
    IF number IS NULL OR number < lowest THEN
        PERFORM shardid._out_of_range(number_name, shardid._quote(arguments[2]),
            format('This layout allows a whole number from %s to %s.', lowest, layout.max_shard + lowest), usage);
    END IF;
    PERFORM shardid._check_trigger_column(tbl, arguments[0], true),
            shardid._check_trigger_column(tbl, arguments[1], false);

    EXECUTE format('SELECT ($1).%I, ($1).%I::bigint', arguments[0], arguments[1]) INTO id, source USING new_row;
    -- Unlike % alone, this gives a shard for a negative number too, such as a hash.
    shard := CASE WHEN NOT by_parent THEN (source % number + number) % number
                  WHEN source >= shardid._first_id(layout) THEN shardid._id_shard(source, layout) ELSE number END;
    -- A row that is being restored or moved keeps its ID. One from a default would lie in the wrong shard.
    IF id >= shardid._first_id(layout) AND (id >> layout.sequence_bits) & layout.max_shard <> shard
       AND (SELECT atthasdef FROM pg_attribute WHERE (attrelid, attname) = (tbl, arguments[0]::name))
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s keeps a row from shard %s', shardid._quote(arguments[0]), shard),
            HINT = 'The trigger fills only a null ID. Run ALTER TABLE ... ALTER COLUMN ... DROP DEFAULT.';
    ELSIF id IS NOT NULL THEN
        RETURN new_row;
    ELSIF shard IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('column %s is null', shardid._quote(arguments[1])),
            DETAIL = 'The shard of the row''s ID is taken from it.';
    ELSIF layout.name <> ALL (shardid._layouts()) THEN
        PERFORM shardid._refuse_layout(layout.name::@extschema@.id_layout);
    END IF;
    RETURN jsonb_populate_record(new_row, jsonb_build_object(arguments[0]::name, shardid._next_id(shard, layout)));
END $$;
