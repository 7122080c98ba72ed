--- BEFORE INSERT row trigger (id_column, parent_column, default_shard [, layout]): fills a null ID for the shard of the
--- ID in parent_column, or for default_shard where that is null or an old key
CREATE FUNCTION @extschema@.next_id_parent_trigger() RETURNS trigger
@native LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_parent_trigger_wrapper'
@plain LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    typed CONSTANT record := shardid._read_trigger(
        'next_id_parent_trigger', '{id_column,parent_column,default_shard}'::text[], 0,
        ARRAY[TG_WHEN, TG_OP, TG_LEVEL], TG_RELID, TG_ARGV);
    layout CONSTANT shardid._packing := typed.layout;
    shard bigint := typed.number;
    id bigint;
    parent bigint;
BEGIN
    EXECUTE format('SELECT ($1).%I, ($1).%I::bigint', TG_ARGV[0], TG_ARGV[1]) INTO id, parent USING NEW;
    IF parent >= shardid._first_id(layout) THEN
        shard := shardid._id_shard(parent, layout);
    END IF;
    -- A row that is being restored or moved keeps its ID. One from a default would lie apart from its parent.
    IF id >= shardid._first_id(layout) AND (id >> layout.sequence_bits) & layout.max_shard <> shard
       AND (SELECT atthasdef FROM pg_attribute WHERE (attrelid, attname) = (TG_RELID, TG_ARGV[0]::name))
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the default of column %s keeps a row from its parent''s shard',
                             shardid._quote(TG_ARGV[0])),
            HINT = 'The trigger fills only a null ID. Run ALTER TABLE ... ALTER COLUMN ... DROP DEFAULT.';
    ELSIF id IS NOT NULL THEN
        RETURN NEW;
    ELSIF layout.name <> ALL (shardid._layouts()) THEN
        PERFORM shardid._refuse_layout(layout.name::@extschema@.id_layout);
    END IF;
    id := shardid._next_id(shard, layout);
    RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0]::name, id));
END $$;
