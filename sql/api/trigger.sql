--- BEFORE INSERT row trigger (id_column, source_column, shard_count [, layout]): fills a null ID for shard
--- source_column % shard_count
CREATE FUNCTION @extschema@.next_id_trigger() RETURNS trigger
@native LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_trigger_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed CONSTANT record := shardid._read_trigger('next_id_trigger', '{id_column,source_column,shard_count}'::text[],
                                                   1, ARRAY[TG_WHEN, TG_OP, TG_LEVEL], TG_RELID, TG_ARGV);
    layout CONSTANT shardid._packing := typed.layout;
    shard_count CONSTANT bigint := typed.number;
    id bigint;
    source bigint;
BEGIN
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
