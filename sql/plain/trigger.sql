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
    ELSIF is_id OR shardid._base_type(declared::oid) <> ALL ('{smallint,integer,bigint}'::regtype[]) THEN
        RAISE datatype_mismatch USING MESSAGE = format('column %s is of type %s', shardid._quote(column_name), declared),
            DETAIL = format('It must be %s.', CASE WHEN is_id THEN 'bigint' ELSE 'smallint, integer or bigint' END);
    END IF;
END $$;
COMMENT ON FUNCTION shardid._check_trigger_column IS 'Refuses a column that next_id_trigger cannot use';

CREATE FUNCTION @extschema@.next_id_trigger() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    usage CONSTANT text := 'Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION '
                           'next_id_trigger(id_column, source_column, shard_count [, layout]).';
    layout shardid._packing := shardid._read_layout('instagram');
    shard_count bigint;
    id bigint;
    source bigint;
BEGIN
    IF (TG_WHEN, TG_OP, TG_LEVEL) <> ('BEFORE', 'INSERT', 'ROW') THEN
        RAISE trigger_protocol_violated USING MESSAGE = 'next_id_trigger must fire before each inserted row', HINT = usage;
    ELSIF TG_NARGS NOT IN (3, 4) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('next_id_trigger needs 3 or 4 arguments and has %s', TG_NARGS), HINT = usage;
    ELSIF TG_NARGS = 4 THEN
        layout := shardid._read_layout(TG_ARGV[3]);
    END IF;
    -- Checked against the layout up front, or too high a count would fail only for some rows.
    shard_count := nullif(shardid._whole_number(shardid._to_ascii(TG_ARGV[2]), layout.max_shard + 1), 0);
    IF shard_count IS NULL THEN
        PERFORM shardid._out_of_range('shard_count', shardid._quote(TG_ARGV[2]),
                                      format('This layout allows a whole number from 1 to %s.', layout.max_shard + 1), usage);
    END IF;
    PERFORM shardid._check_trigger_column(TG_RELID, TG_ARGV[0], true), shardid._check_trigger_column(TG_RELID, TG_ARGV[1], false);

    EXECUTE format('SELECT ($1).%I, ($1).%I::bigint', TG_ARGV[0], TG_ARGV[1]) INTO id, source USING NEW;
    -- A row that is being restored or moved keeps its ID.
    IF id IS NOT NULL THEN
        RETURN NEW;
    ELSIF source IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('column %s is null', shardid._quote(TG_ARGV[1])),
            DETAIL = 'The shard of the row''s ID is taken from it.';
    END IF;
    -- Unlike % alone, this gives a shard for a negative number too, such as a hash.
    id := shardid._next_id((source % shard_count + shard_count) % shard_count, layout);
    RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0]::name, id));
END $$;
