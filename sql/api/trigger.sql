--- BEFORE INSERT row trigger (id_column, source_column, shard_count [, layout]): fills a null ID for shard
--- source_column % shard_count
CREATE FUNCTION @extschema@.next_id_trigger() RETURNS trigger
@native LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_trigger_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    usage CONSTANT text := 'Write BEFORE INSERT ... FOR EACH ROW EXECUTE FUNCTION '
                           'next_id_trigger(id_column, source_column, shard_count [, layout]).';
    layout shardid._packing := shardid._read_layout('instagram');
    shard_count bigint;
    id bigint;
    source bigint;
BEGIN
    IF (TG_WHEN, TG_OP, TG_LEVEL) <> ('BEFORE', 'INSERT', 'ROW') THEN
        RAISE trigger_protocol_violated USING
            MESSAGE = 'next_id_trigger must fire before each inserted row', HINT = usage;
    ELSIF TG_NARGS NOT IN (3, 4) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('next_id_trigger needs 3 or 4 arguments and has %s', TG_NARGS), HINT = usage;
    ELSIF TG_NARGS = 4 THEN
        layout := shardid._read_layout(TG_ARGV[3]);
    END IF;
    -- Checked against the layout up front, or too high a count would fail only for some rows.
    shard_count := nullif(shardid._whole_number(shardid._to_ascii(TG_ARGV[2]), layout.max_shard + 1), 0);
    IF shard_count IS NULL THEN
        PERFORM shardid._out_of_range('shard_count', shardid._quote(TG_ARGV[2]),
                                      format('This layout allows a whole number from 1 to %s.', layout.max_shard + 1),
                                          usage);
    END IF;
    PERFORM shardid._check_trigger_column(TG_RELID, TG_ARGV[0], true),
        shardid._check_trigger_column(TG_RELID, TG_ARGV[1], false);

    EXECUTE format('SELECT ($1).%I, ($1).%I::bigint', TG_ARGV[0], TG_ARGV[1]) INTO id, source USING NEW;
    -- A row that is being restored or moved keeps its ID.
    IF id IS NOT NULL THEN
        RETURN NEW;
    ELSIF source IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = format('column %s is null', shardid._quote(TG_ARGV[1])),
            DETAIL = 'The shard of the row''s ID is taken from it.';
    ELSIF layout.name <> ALL (shardid._layouts()) THEN
        PERFORM shardid._refuse_layout(layout.name::@extschema@.id_layout);
    END IF;
    -- Unlike % alone, this gives a shard for a negative number too, such as a hash.
    id := shardid._next_id((source % shard_count + shard_count) % shard_count, layout);
    RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0]::name, id));
END $$;
